"""Diffusion from the corrupted image to the clean one in four steps (Res-MoCoDiff, 2025).

x is the clean image, y the corrupted one, and xₜ lies between them, with noise.
"""

from itertools import pairwise
from typing import Literal

import torch
from torch import Tensor, nn
from torch.optim import RAdam

from mocobench import Patches, Scan, Training
from mocobench.networks import (
    HALF_RANGE,
    LeanUNet,
    Muon,
    ResidualUNet,
    log_error,
    paired_images,
    restored,
)

TITLE = "Res-MoCoDiff"

ETAS = [root**2 for root in (0, 0.100, 0.520, 0.761, 0.990)]


def shifted(x: Tensor, y: Tensor, eta: Tensor | float, kappa: float) -> Tensor:
    """xₜ = x + ηₜ(y − x) + κ√ηₜ·z."""
    return x + eta * (y - x) + kappa * eta**0.5 * torch.randn_like(x)


def step_back(x_t: Tensor, x: Tensor, eta: float, eta_before: float, kappa: float) -> Tensor:
    """A draw of xₜ₋₁, given xₜ and x."""
    alpha = eta - eta_before
    noise = kappa * (alpha * eta_before / eta) ** 0.5 * torch.randn_like(x)
    return (eta_before * x_t + alpha * x) / eta + noise


class Swin(nn.Module):
    """Attention within windows of 8 × 8, and then within shifted ones."""

    def __init__(self, width: int) -> None:
        super().__init__()
        from torchvision.models.swin_transformer import SwinTransformerBlock  # It loads slowly.

        heads = max(1, width // 32)
        self.blocks = nn.Sequential(
            *(SwinTransformerBlock(width, heads, [8, 8], [shift, shift]) for shift in (0, 4))
        )

    def forward(self, features: Tensor) -> Tensor:
        return self.blocks(features.movedim(1, -1)).movedim(-1, 1)


class Diffusion(nn.Module):
    def __init__(self, unet: ResidualUNet, kappa: float) -> None:
        super().__init__()
        self.unet, self.kappa = unet, HALF_RANGE * kappa

    def predict(self, x_t: Tensor, y: Tensor, t: Tensor) -> Tensor:
        """x, from xₜ and y."""
        return y + self.unet(torch.cat([x_t - y, y], dim=1), t)

    def forward(self, y: Tensor) -> Tensor:
        x_t = shifted(y, y, ETAS[-1], self.kappa)
        for t, (eta_before, eta) in reversed(list(enumerate(pairwise(ETAS), 1))):
            x = self.predict(x_t, y, y.new_full((len(y),), t))
            x_t = step_back(x_t, x, eta, eta_before, self.kappa)
        return x_t


def network(
    *,
    channels: int = 64,
    kappa: float = 2,
    lean: tuple[int, ...] = (),
    fold: tuple[int, int] = (2, 2),
) -> nn.Module:
    if lean:
        return Diffusion(LeanUNet(2, 1, lean, fold, timed=True), kappa)
    widths = [channels * factor for factor in (1, 2, 4, 8)]
    unet = ResidualUNet(2, 1, widths, timed=True, attention=lambda n, w: Swin(w) if n > 1 else None)
    return Diffusion(unet, kappa)


def train(
    model: Diffusion,
    training: Training,
    *,
    train_steps: int = 100_000,
    batch_size: int = 8,
    learning_rate: float = 5e-5,
    average: float = 0.999,
    optimiser: Literal["published", "muon"] = "published",
    strip_rows: int | None = None,
) -> None:
    def loss(batch: Tensor) -> Tensor:
        y, x = batch.chunk(2, dim=1)
        t = torch.randint(1, len(ETAS), (len(x),), device=x.device)
        x_t = shifted(x, y, x.new_tensor(ETAS)[t, None, None, None], model.kappa)
        error = (model.predict(x_t, y, t) - x) / HALF_RANGE
        return error.abs().mean() + error.square().mean()

    training.fit(
        model,
        loss,
        steps=train_steps,
        batch_size=batch_size,
        patches=Patches(paired_images, strip_rows, flips=bool(strip_rows)),
        optimisers=[(Muon if optimiser == "muon" else RAdam)(model.parameters(), learning_rate)],
        average=average,
        validate=lambda batch: log_error(model(batch[:, :1]), batch[:, 1:]),
        keep_best=True,
        mixed_precision=True,
    )


def correct(scan: Scan, model: Diffusion) -> Tensor:
    return restored(scan, model).clamp_min(0)
