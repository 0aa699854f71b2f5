"""The U-Net of the fastMRI baselines: instance norm, leaky ReLU and average pooling."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from mocobench.networks.images import padded

type ForWidth = Callable[[int], nn.Module]


def instance_norm(width: int) -> nn.Module:
    # One group per channel is instance norm, and unlike InstanceNorm2d it keeps channels last.
    return nn.GroupNorm(width, width, affine=False)


class UNet(nn.Module):
    """Maps (batch, inputs, height, width) to (batch, outputs, height, width), at any size."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        channels: int,
        poolings: int,
        norm: ForWidth = instance_norm,
        attention: ForWidth | None = None,
    ) -> None:
        super().__init__()

        def normalised(layer: nn.Conv2d | nn.ConvTranspose2d) -> nn.Module:
            return nn.Sequential(layer, norm(layer.out_channels), nn.LeakyReLU(0.2, inplace=True))

        def block(inputs: int, outputs: int) -> nn.Module:
            return nn.Sequential(
                normalised(nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)),
                normalised(nn.Conv2d(outputs, outputs, 3, padding=1, bias=False)),
                *([attention(outputs)] if attention else []),
            )

        widths = [channels * 2**level for level in range(poolings + 1)]
        self.down = nn.ModuleList(map(block, [inputs, *widths[:-1]], widths, strict=True))
        self.up = nn.ModuleList(
            normalised(nn.ConvTranspose2d(2 * width, width, 2, stride=2, bias=False))
            for width in widths[-2::-1]
        )
        self.merge = nn.ModuleList(block(2 * width, width) for width in widths[-2::-1])
        self.head = nn.Conv2d(channels, outputs, 1)

    def forward(self, images: Tensor) -> Tensor:
        height, width = images.shape[-2:]
        # Instance norm needs more than one pixel at the coarsest level.
        features = padded(images, (2 ** len(self.up),) * 2, least=2)
        skips: list[Tensor] = []
        for block in self.down:
            features = block(functional.avg_pool2d(features, 2) if skips else features)
            skips.append(features)
        for up, merge, skip in zip(self.up, self.merge, skips[-2::-1], strict=True):
            features = merge(torch.cat([up(features), skip], dim=1))
        return self.head(features)[..., :height, :width]
