"""A U-Net trained to map corrupted magnitude images to clean ones."""

from typing import Literal

import torch
from torch import Tensor, nn

from mocobench import Case, Scan, Training
from mocobench.networks import UNet

TITLE = "U-Net"


class Denoiser(nn.Module):
    def __init__(self, channels: int, poolings: int, residual: bool) -> None:
        super().__init__()
        self.unet = UNet(1, 1, channels, poolings)
        self.residual = residual
        if residual:  # Start as the identity.
            for parameter in self.unet.head.parameters():
                nn.init.zeros_(parameter)

    def forward(self, scan: Scan) -> Tensor:
        image = scan.image().abs()
        spread = image.std().clamp_min(1e-30)
        output = spread * self.unet((image / spread)[None, None])[0, 0]
        return image + output if self.residual else output


def ssim(x: Tensor, y: Tensor) -> Tensor:
    """As two matrix products. piq's convolution would take longer than the network itself."""
    down, across = (_gaussian_windows(length, x.device) for length in x.shape)
    mean_x, mean_y, squares, product = down @ torch.stack([x, y, x * x + y * y, x * y]) @ across.T
    luminance = (2 * mean_x * mean_y + 0.01**2) / (mean_x**2 + mean_y**2 + 0.01**2)
    variances, covariance = squares - mean_x**2 - mean_y**2, product - mean_x * mean_y
    return (luminance * (2 * covariance + 0.03**2) / (variances + 0.03**2)).mean()


def _gaussian_windows(length: int, device: torch.device) -> Tensor:
    """(window, pixel): every whole window of 11 pixels, with σ = 1.5."""
    pixels = torch.arange(length, device=device)
    offsets = pixels - pixels[5:-5, None]
    return torch.softmax(torch.where(offsets.abs() <= 5, -(offsets**2) / 4.5, -torch.inf), dim=1)


def network(*, channels: int = 32, poolings: int = 6, residual: bool = False) -> nn.Module:
    return Denoiser(channels, poolings, residual)


def train(
    model: nn.Module,
    training: Training,
    *,
    train_steps: int = 40_000,
    learning_rate: float = 3e-4,
    objective: Literal["published", "psnr"] = "published",
) -> None:
    def loss(pairs: list[Case]) -> Tensor:
        (pair,) = pairs
        output, target = model(pair.scan), pair.reference.abs()
        if objective == "psnr":
            return (output - target).square().mean().clamp_min(1e-30).log()
        l1 = (output - target).abs().mean() / pair.scan.image().abs().std()
        return 0.16 * l1 + 0.84 * (1 - ssim(output / target.max(), target / target.max()))

    training.fit(model, loss, steps=train_steps, learning_rate=learning_rate)


def correct(scan: Scan, model: nn.Module) -> Tensor:
    return model(scan).clamp_min(0)
