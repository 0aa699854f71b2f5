"""A U-Net trained to map corrupted magnitude images to clean ones."""

import piq
import torch
from torch import Tensor, nn

from mocobench import Case, Scan, Training
from mocobench.networks.unet import UNet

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


def network(*, channels: int = 32, poolings: int = 6, residual: bool = False) -> nn.Module:
    return Denoiser(channels, poolings, residual)


def train(
    model: nn.Module, training: Training, *, train_steps: int = 40_000, learning_rate: float = 3e-4
) -> None:
    def loss(pairs: list[Case]) -> Tensor:
        (pair,) = pairs
        output, target = model(pair.scan), pair.reference.abs()
        l1 = (output - target).abs().mean() / pair.scan.image().abs().std()
        # piq accepts only [0, 1], but the gradient must reach values outside it.
        both = torch.stack([output, target])[:, None, None] / target.max()
        both = both + (both.clamp(0, 1) - both).detach()
        return 0.16 * l1 + 0.84 * piq.SSIMLoss(downsample=False)(*both)

    training.fit(model, loss, steps=train_steps, learning_rate=learning_rate)


def correct(scan: Scan, model: nn.Module) -> Tensor:
    return model(scan).clamp_min(0)
