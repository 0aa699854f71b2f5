"""Drown the artifacts in noise, and remove that with a prior on still images (Wang et al., 2023).

y is the corrupted image, and xₜ = √ᾱₜ·x + √(1 − ᾱₜ)·z a clean one after t steps of noise.
"""

from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.optim import AdamW

from mocobench import Case, Patches, Scan, Training, UserError
from mocobench.networks import HALF_RANGE, LeanUNet, Muon, ResidualUNet, restored, spread

TITLE = "DR2"
LEARNS_FROM = "stills"


class Prior(nn.Module):
    """Its U-Net estimates z from xₜ and t."""

    def __init__(self, unet: nn.Module, steps: int) -> None:
        super().__init__()
        usual = (1 - torch.linspace(1e-4, 0.02, 1000, dtype=torch.float64)).cumprod(0)
        self.unet = unet
        self.signals = [1.0, *(float(usual[1000 * t // steps - 1]) for t in range(1, steps + 1))]
        """ᾱ from t = 0, evenly spread over the usual 1,000 steps."""

    def predict(self, x_t: Tensor, t: int) -> Tensor:
        """x, from xₜ."""
        z = self.unet(x_t, x_t.new_full((len(x_t),), t))
        return (x_t - (1 - self.signals[t]) ** 0.5 * z) / self.signals[t] ** 0.5

    def step_back(self, x_t: Tensor, x: Tensor, t: int) -> Tensor:
        """A draw of xₜ₋₁, given xₜ and x."""
        before, signal = self.signals[t - 1 : t + 1]
        beta = 1 - signal / before
        mean = (before**0.5 * beta * x + (1 - beta) ** 0.5 * (1 - before) * x_t) / (1 - signal)
        return mean + (beta * (1 - before) / (1 - signal)) ** 0.5 * noise_like(x)


def noised(x: Tensor, signal: Tensor | float, z: Tensor) -> Tensor:
    return signal**0.5 * x + (1 - signal) ** 0.5 * z


def noise_like(images: Tensor) -> Tensor:
    """Half of a batch gets the opposite of the other's noise, so that their mean settles sooner."""
    z = torch.randn_like(images[::2])
    return torch.cat([z, -z])[: len(images)]


def low_band(images: Tensor, factor: float) -> Tensor:
    """Down by `factor`, and up again."""
    small = [max(1, round(length / factor)) for length in images.shape[-2:]]
    shrunk = functional.interpolate(images, small, mode="bicubic", antialias=True)
    return functional.interpolate(shrunk, images.shape[-2:], mode="bicubic")


def network(
    *,
    channels: int = 128,
    noise_steps: int = 100,
    lean: tuple[int, ...] = (),
    fold: tuple[int, int] = (2, 2),
) -> nn.Module:
    if not 1 <= noise_steps <= 1000:
        raise UserError("Give dr2 from 1 to 1000 noise_steps.")
    if lean:
        return Prior(LeanUNet(1, 1, lean, fold, timed=True), noise_steps)
    widths = [channels * factor for factor in (1, 1, 2, 2, 4, 4)]
    return Prior(ResidualUNet(1, 1, widths, timed=True), noise_steps)


def still_image(pair: Case) -> Tensor:
    image = pair.reference.abs()
    return (image / spread(image) / HALF_RANGE - 1)[None]


def train(
    model: Prior,
    training: Training,
    *,
    train_steps: int = 100_000,
    batch_size: int = 8,
    learning_rate: float = 2e-5,
    noisiest: int | None = None,
    average: float = 0.9999,
    optimiser: Literal["published", "muon"] = "published",
    strip_rows: int | None = None,
) -> None:
    """Steps after `noisiest` go unlearnt, which spares a small network what it will not need."""
    signals = torch.tensor(model.signals[: noisiest and noisiest + 1])

    def loss(x: Tensor) -> Tensor:
        t, z = torch.randint(1, len(signals), (len(x),)), torch.randn_like(x)
        x_t = noised(x, signals[t, None, None, None].to(x), z)
        return (model.unet(x_t, t.to(x.device)) - z).square().mean()

    training.fit(
        model,
        loss,
        steps=train_steps,
        batch_size=batch_size,
        patches=Patches(still_image, strip_rows, flips=True),
        optimisers=[(Muon if optimiser == "muon" else AdamW)(model.parameters(), learning_rate)],
        average=average,
        keep_best=True,
        mixed_precision=True,
    )


def correct(
    scan: Scan, model: Prior, *, factor: float = 4, stop: int = 22, span: int = 20, samples: int = 1
) -> Tensor:
    """The paper's N is `factor`, τ is `stop`, and ω is τ + `span`. It averages `samples` draws."""
    signals = model.signals
    if not (1 <= stop <= stop + span < len(signals) and factor >= 1 and samples >= 1):
        most = len(signals) - 1
        raise UserError(f"dr2 needs stop, factor and samples from 1, and stop + span up to {most}.")

    def remove(image: Tensor) -> Tensor:
        y = (image / HALF_RANGE - 1).expand(samples, -1, -1, -1)
        x_t = noised(y, signals[stop + span], noise_like(y))
        for t in range(stop + span, stop, -1):
            x_t = model.step_back(x_t, model.predict(x_t, t), t)
            x_t = x_t + low_band(noised(y, signals[t - 1], noise_like(y)) - x_t, factor)
        return HALF_RANGE * (model.predict(x_t, stop).mean(0, keepdim=True) + 1)

    return restored(scan, remove).clamp_min(0)
