"""U-Nets of residual blocks: the kind that diffusion models use, and a lean one for a CPU."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from math import gcd, prod

import torch
from torch import Tensor, nn

from mocobench.networks.images import padded

type Attention = Callable[[int, int], nn.Module | None]
"""For a level, counted from the finest, and its width: what follows its blocks, if anything."""

FREQUENCIES = 16


class Residual(nn.Module):
    """x + inner(x)."""

    def __init__(self, inner: nn.Module) -> None:
        super().__init__()
        self.inner = inner

    def forward(self, features: Tensor) -> Tensor:
        return features + self.inner(features)


class Block(nn.Module):
    """x + second(first(x) + the step's embedding)."""

    def __init__(self, first: nn.Module, second: nn.Module, timing: nn.Module | None) -> None:
        super().__init__()
        self.first, self.second, self.timing = first, second, timing

    def forward(self, features: Tensor, embedding: Tensor | None) -> Tensor:
        hidden = self.first(features)
        if self.timing is not None:
            hidden = hidden + self.timing(embedding)[..., None, None]
        return features + self.second(hidden)


class Stage(nn.Module):
    def __init__(self, blocks: list[Block], attention: nn.Module | None) -> None:
        super().__init__()
        self.blocks, self.attention = nn.ModuleList(blocks), attention or nn.Identity()

    def forward(self, features: Tensor, embedding: Tensor | None) -> Tensor:
        for block in self.blocks:
            features = block(features, embedding)
        return self.attention(features)


class ResidualUNet(nn.Module):
    """Maps (batch, inputs, height, width) to (batch, outputs, height, width). It starts at zero.

    It has a level for each of `widths`, whose first sees `fold` pixels as one. If `timed`, it
    also takes each image's step of a diffusion.
    """

    blocks = 2

    def __init__(
        self,
        inputs: int,
        outputs: int,
        widths: Sequence[int],
        fold: Sequence[int] = (1, 1),
        timed: bool = False,
        attention: Attention = lambda level, width: None,
    ) -> None:
        super().__init__()
        rows, columns = self.fold = fold
        strides = [self.stride(level) for level in range(len(widths) - 1)]
        self.multiples = rows * prod(s[0] for s in strides), columns * prod(s[1] for s in strides)
        embedded = 4 * widths[0]

        def stage(level: int, width: int) -> Stage:
            blocks = [
                Block(*self.convolutions(width), nn.Linear(embedded, width) if timed else None)
                for _ in range(self.blocks)
            ]
            return Stage(blocks, attention(level, width))

        self.embed = (
            nn.Sequential(nn.Linear(2 * FREQUENCIES, embedded), nn.SiLU()) if timed else None
        )
        self.stem = nn.Conv2d(inputs, widths[0], (rows + 2, columns + 2), (rows, columns), 1)
        self.encoder = nn.ModuleList(stage(*level) for level in enumerate(widths))
        self.decoder = nn.ModuleList(stage(*level) for level in enumerate(widths[:-1]))
        levels = list(zip(pairwise(widths), strides, strict=True))
        self.down = nn.ModuleList(nn.Conv2d(a, b, s, s) for (a, b), s in levels)
        self.up = nn.ModuleList(nn.ConvTranspose2d(b, a, s, s) for (a, b), s in levels)
        self.head = nn.Conv2d(widths[0], outputs * rows * columns, 3, padding=1)
        for parameter in self.head.parameters():
            nn.init.zeros_(parameter)
        self.to(memory_format=torch.channels_last)

    @staticmethod
    def stride(level: int) -> tuple[int, int]:
        return 2, 2

    @staticmethod
    def convolutions(width: int) -> tuple[nn.Module, nn.Module]:
        def one() -> nn.Module:
            norm = nn.GroupNorm(gcd(width // 2, 32), width)
            return nn.Sequential(norm, nn.SiLU(), nn.Conv2d(width, width, 3, padding=1))

        return one(), one()

    def forward(self, images: Tensor, steps: Tensor | None = None) -> Tensor:
        embedding = None if self.embed is None or steps is None else self.embed(_sinusoids(steps))
        *encoder, bottom = self.encoder
        features, skips = self.stem(padded(images, self.multiples)), []
        for stage, down in zip(encoder, self.down, strict=True):
            skips.append(stage(features, embedding))
            features = down(skips[-1])
        features = bottom(features, embedding)
        for stage, up in zip(reversed(self.decoder), reversed(self.up), strict=True):
            features = stage(up(features) + skips.pop(), embedding)
        cells = self.head(features).unflatten(1, (-1, *self.fold))
        pixels = cells.permute(0, 1, 4, 2, 5, 3).flatten(4).flatten(2, 3)
        return pixels[..., : images.shape[-2], : images.shape[-1]]


class LeanUNet(ResidualUNet):
    """It looks far along the phase axis, where ghosts run, and only a little along the readout.

    With no normalisation, it does to a whole image what it learnt on strips.
    """

    blocks = 1

    @staticmethod
    def stride(level: int) -> tuple[int, int]:
        return 2 if level < 2 else 1, 2

    @staticmethod
    def convolutions(width: int) -> tuple[nn.Module, nn.Module]:
        along_row = nn.Conv2d(width, width, (1, 9), padding=(0, 4))
        return nn.Conv2d(width, width, 3, padding=1), nn.Sequential(
            nn.LeakyReLU(0.2, True), along_row
        )


def _sinusoids(steps: Tensor) -> Tensor:
    angles = steps[:, None] * torch.logspace(0, -3, FREQUENCIES, device=steps.device)
    return torch.cat([angles.sin(), angles.cos()], dim=1)
