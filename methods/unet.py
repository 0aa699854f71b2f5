"""A U-Net trained to map corrupted magnitude images to clean ones."""

from typing import Literal

import torch
from torch import Tensor, nn
from torch.optim import AdamW

from mocobench import Patches, Scan, Training
from mocobench.networks import LeanUNet, Muon, UNet, log_error, paired_images, restored, ssim

TITLE = "U-Net"


class Denoiser(nn.Module):
    def __init__(self, unet: UNet | LeanUNet, residual: bool) -> None:
        super().__init__()
        self.unet, self.residual = unet, residual
        if residual:  # Start as the identity.
            for parameter in unet.head.parameters():
                nn.init.zeros_(parameter)

    def restore(self, images: Tensor) -> Tensor:
        return images + self.unet(images) if self.residual else self.unet(images)

    def restore_mirrored(self, images: Tensor) -> Tensor:
        """The mean over the four ways to mirror the images."""
        ways = ((), (2,), (3,), (2, 3))
        return torch.stack([self.restore(images.flip(way)).flip(way) for way in ways]).mean(0)

    def forward(self, scan: Scan) -> Tensor:
        return restored(scan, self.restore)


def network(
    *,
    channels: int = 32,
    poolings: int = 6,
    residual: bool = False,
    lean: tuple[int, ...] = (),
    fold: tuple[int, int] = (2, 2),
) -> nn.Module:
    if lean:
        return Denoiser(LeanUNet(1, 1, lean, fold), residual=True)
    return Denoiser(UNet(1, 1, channels, poolings), residual)


def train(
    model: Denoiser,
    training: Training,
    *,
    train_steps: int = 40_000,
    batch_size: int = 1,
    learning_rate: float = 3e-4,
    objective: Literal["published", "psnr"] = "published",
    optimiser: Literal["published", "muon"] = "published",
    strip_rows: int | None = None,
) -> None:
    def loss(batch: Tensor) -> Tensor:
        corrupted, target = batch.chunk(2, dim=1)
        output = model.restore(corrupted)
        if objective == "psnr":
            return log_error(output, target)
        similarity = ssim(output, target, target.amax((2, 3), keepdim=True))
        return 0.16 * (output - target).abs().mean() + 0.84 * (1 - similarity)

    weights = model.parameters()
    training.fit(
        model,
        loss,
        steps=train_steps,
        batch_size=batch_size,
        patches=Patches(paired_images, strip_rows, flips=bool(strip_rows)),
        optimisers=[(Muon if optimiser == "muon" else AdamW)(weights, learning_rate)],
        keep_best=True,
        mixed_precision=True,
    )


def correct(scan: Scan, model: Denoiser, *, mirrors: bool = False) -> Tensor:
    if mirrors:
        return restored(scan, model.restore_mirrored).clamp_min(0)
    return model(scan).clamp_min(0)
