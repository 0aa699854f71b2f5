"""A generator that learns from pairs, against a critic of patches (Isola et al., CVPR 2017)."""

from collections.abc import Iterator
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.optim import Adam

from mocobench import Patches, Scan, Training
from mocobench.networks import (
    HALF_RANGE,
    LeanUNet,
    Muon,
    Residual,
    flat_then_linear,
    log_error,
    padded,
    paired_images,
    patch_critic,
    restored,
)

TITLE = "Pix2pix"


class Generator(nn.Module):
    """A U-Net in which every layer halves or doubles the image."""

    def __init__(self, channels: int, levels: int) -> None:
        super().__init__()
        widths = [1, *(channels * 2 ** min(level, 3) for level in range(levels))]
        self.down, self.up = nn.ModuleList(), nn.ModuleList()
        for level in range(levels):
            outer, inner = widths[level : level + 2]
            is_first, is_last = level == 0, level == levels - 1
            down = [nn.LeakyReLU(0.2), nn.Conv2d(outer, inner, 4, 2, 1)][is_first:]
            up = [nn.ReLU(), nn.ConvTranspose2d(inner if is_last else 2 * inner, outer, 4, 2, 1)]
            # Batch norm over one image, as published, is this.
            down += [] if is_first or is_last else [nn.GroupNorm(inner, inner)]
            up += [] if is_first else [nn.GroupNorm(outer, outer)]
            up += [nn.Dropout()] if 4 <= level < levels - 1 else []
            self.down.append(nn.Sequential(*down))
            self.up.append(nn.Sequential(*up))

    def forward(self, images: Tensor) -> Tensor:
        skips = [padded(images, (2 ** len(self.down),) * 2)]
        for down in self.down:
            skips.append(down(skips[-1]))
        innermost, *others = reversed(self.up)
        features = innermost(skips.pop())
        for up in others:
            features = up(torch.cat([features, skips.pop()], dim=1))
        return features[..., : images.shape[-2], : images.shape[-1]]


def network(
    *,
    channels: int = 64,
    levels: int = 8,
    lean: tuple[int, ...] = (),
    fold: tuple[int, int] = (2, 2),
) -> nn.Module:
    return Residual(LeanUNet(1, 1, lean, fold)) if lean else Generator(channels, levels)


def train(
    model: nn.Module,
    training: Training,
    *,
    train_steps: int = 40_000,
    batch_size: int = 1,
    learning_rate: float = 2e-4,
    l1_weight: float = 100,
    critic_channels: int = 64,
    critic_halvings: int = 3,
    critic_rate: float = 2e-4,
    optimiser: Literal["published", "muon"] = "published",
    strip_rows: int | None = None,
) -> None:
    critic = patch_critic(2, critic_channels, critic_halvings)

    def cross_entropy(corrupted: Tensor, image: Tensor, is_real: bool) -> Tensor:
        logits = critic(torch.cat([corrupted, image], dim=1))
        return functional.softplus(-logits if is_real else logits).mean()

    def losses(batch: Tensor) -> Iterator[Tensor]:
        corrupted, real = batch.chunk(2, dim=1)
        fake = model(corrupted)
        yield (
            cross_entropy(corrupted, real, True) + cross_entropy(corrupted, fake.detach(), False)
        ) / 2
        l1 = (fake - real).abs().mean() / HALF_RANGE
        yield cross_entropy(corrupted, fake, True) + l1_weight * l1

    weights = model.parameters()
    training.fit(
        model,
        losses,
        steps=train_steps,
        batch_size=batch_size,
        patches=Patches(paired_images, strip_rows, flips=True),
        optimisers=[
            Adam(critic.parameters(), critic_rate, (0.5, 0.999), fused=True),
            Muon(weights, learning_rate)
            if optimiser == "muon"
            else Adam(weights, learning_rate, (0.5, 0.999), fused=True),
        ],
        alongside=[critic],
        schedule=flat_then_linear,
        validate=lambda batch: log_error(model(batch[:, :1]), batch[:, 1:]),
        keep_best=True,
        mixed_precision=True,
    )


def correct(scan: Scan, model: nn.Module) -> Tensor:
    return restored(scan, model).clamp_min(0)
