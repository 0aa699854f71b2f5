"""Two U-Nets with attention, assisted by other images of the head (Al-masni et al., 2022)."""

import math
from typing import Literal

import torch
from torch import Tensor, nn
from torch.optim import Adam

from mocobench import Case, Patches, Scan, Training
from mocobench.networks import (
    LeanUNet,
    Muon,
    UNet,
    log_error,
    paired_images,
    restored,
    spread,
    ssim,
)

TITLE = "Stacked U-Nets"
COMPANIONS = ("neighbours", "contrast")

PRIORS = {"neighbours": ("previous", "next"), "contrast": ("contrast",)}
# A scan can come without companions, so this share of the training images does too.
UNASSISTED = 0.1


class Attention(nn.Module):
    """CBAM: weigh the channels by their mean and peak over the pixels, and then the reverse."""

    def __init__(self, width: int) -> None:
        super().__init__()
        hidden = math.ceil(width / 8)
        self.channels = nn.Sequential(nn.Linear(width, hidden), nn.ReLU(), nn.Linear(hidden, width))
        self.pixels = nn.Conv2d(2, 1, 7, padding=3)

    def forward(self, x: Tensor) -> Tensor:
        pooled = torch.stack([x.mean((2, 3)), x.amax((2, 3))])
        x = x * self.channels(pooled).sum(0).sigmoid()[..., None, None]
        return x * self.pixels(torch.stack([x.mean(1), x.amax(1)], dim=1)).sigmoid()


class Cascade(nn.Module):
    """The second stage sees what the first saw, and what the first made of it."""

    def __init__(
        self,
        priors: tuple[str, ...],
        stems: list[nn.Module],
        stages: list[nn.Module],
        residual: bool,
    ) -> None:
        super().__init__()
        self.priors, self.residual = priors, residual
        self.stems, self.stages = nn.ModuleList(stems), nn.ModuleList(stages)

    def with_priors(self, image: Tensor, scan: Scan) -> Tensor:
        """(image, readout, phase). The image stands in for each prior that the scan lacks."""
        priors = [scan.companions.get(name, image) for name in self.priors]
        return torch.stack([image, *(prior / spread(prior) for prior in priors)])

    def forward(self, images: Tensor) -> Tensor:
        parts = zip(self.stems, images.split(1, dim=1), strict=True)
        features = torch.cat([stem(image) for stem, image in parts], dim=1)
        first, second = self.stages
        rough = first(features) + self.residual * images[:, :1]
        return second(torch.cat([features, rough], dim=1)) + self.residual * rough


def network(
    *,
    companions: Literal["neighbours", "contrast"] = "neighbours",
    channels: int = 32,
    poolings: int = 3,
    lean: tuple[int, ...] = (),
    fold: tuple[int, int] = (2, 2),
) -> nn.Module:
    def stem() -> nn.Module:
        if lean:
            return nn.Identity()
        return nn.Sequential(
            nn.Conv2d(1, channels, 3, padding=1), nn.BatchNorm2d(channels), nn.ReLU()
        )

    def stage(inputs: int) -> nn.Module:
        if not lean:
            return UNet(inputs, 1, channels, poolings, nn.BatchNorm2d, Attention)
        return LeanUNet(inputs, 1, lean, fold, attention=at_the_bottom)

    def at_the_bottom(level: int, width: int) -> nn.Module | None:
        return Attention(width) if level == len(lean) - 1 else None

    stems = [stem() for _ in range(1 + len(PRIORS[companions]))]
    width = len(stems) * (1 if lean else channels)
    return Cascade(PRIORS[companions], stems, [stage(width), stage(width + 1)], bool(lean))


def decay_after_a_fifth(progress: float) -> float:
    return math.exp(-5 * max(0, progress - 0.2))


def train(
    model: Cascade,
    training: Training,
    *,
    train_steps: int = 10_000,
    batch_size: int = 10,
    learning_rate: float = 1e-3,
    objective: Literal["published", "psnr"] = "published",
    optimiser: Literal["published", "muon"] = "published",
    strip_rows: int | None = None,
) -> None:
    def images(pair: Case) -> Tensor:
        corrupted, target = paired_images(pair)
        return torch.cat([model.with_priors(corrupted, pair.scan), target[None]])

    def loss(batch: Tensor) -> Tensor:
        given, target = batch[:, :-1], batch[:, -1:]
        is_alone = torch.rand_like(given[:, :1, :1, :1]) < UNASSISTED * model.training
        output = model(torch.where(is_alone, given[:, :1], given))
        if objective == "psnr":
            return log_error(output, target)
        return 1 - ssim(output, target, target.amax((2, 3), keepdim=True))

    training.fit(
        model,
        loss,
        steps=train_steps,
        batch_size=batch_size,
        patches=Patches(images, strip_rows, flips=bool(strip_rows)),
        optimisers=[(Muon if optimiser == "muon" else Adam)(model.parameters(), learning_rate)],
        schedule=decay_after_a_fifth,
        keep_best=True,
        mixed_precision=True,
    )


def correct(scan: Scan, model: Cascade) -> Tensor:
    def assisted(image: Tensor) -> Tensor:
        return model(model.with_priors(image[0, 0], scan)[None])

    return restored(scan, assisted).clamp_min(0)
