"""The U-Net of the fastMRI baselines: instance norm, leaky ReLU and average pooling."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class UNet(nn.Module):
    """Maps (batch, inputs, height, width) to (batch, outputs, height, width), at any size."""

    def __init__(self, inputs: int, outputs: int, channels: int, poolings: int) -> None:
        super().__init__()
        widths = [channels * 2**level for level in range(poolings + 1)]
        self.down = nn.ModuleList(map(_convolutions, [inputs, *widths[:-1]], widths, strict=True))
        self.up = nn.ModuleList(
            _normalised(nn.ConvTranspose2d(2 * width, width, 2, stride=2, bias=False))
            for width in widths[-2::-1]
        )
        self.merge = nn.ModuleList(_convolutions(2 * width, width) for width in widths[-2::-1])
        self.head = nn.Conv2d(channels, outputs, 1)

    def forward(self, images: Tensor) -> Tensor:
        height, width = images.shape[-2:]
        stride = 2 ** len(self.up)
        # Instance norm needs more than one pixel at the coarsest level.
        extra_rows, extra_columns = (max(-n % stride, 2 * stride - n) for n in (height, width))
        features = functional.pad(images, (0, extra_columns, 0, extra_rows))
        features = features.contiguous(memory_format=torch.channels_last)
        skips: list[Tensor] = []
        for block in self.down:
            features = block(functional.avg_pool2d(features, 2) if skips else features)
            skips.append(features)
        for up, merge, skip in zip(self.up, self.merge, skips[-2::-1], strict=True):
            features = merge(torch.cat([up(features), skip], dim=1))
        return self.head(features)[..., :height, :width]


def _normalised(layer: nn.Conv2d | nn.ConvTranspose2d) -> nn.Module:
    # One group per channel is instance norm, and unlike InstanceNorm2d it keeps channels last.
    norm = nn.GroupNorm(layer.out_channels, layer.out_channels, affine=False)
    return nn.Sequential(layer, norm, nn.LeakyReLU(0.2, inplace=True))


def _convolutions(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(
        _normalised(nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)),
        _normalised(nn.Conv2d(outputs, outputs, 3, padding=1, bias=False)),
    )
