"""What each step of a training sees. All of it follows from the seed and the step."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from mocobench.core.case import Case
from mocobench.errors import UserError

# Pairs that are seen more than once come round again within a block of this many.
BLOCK = 32
# Patches come from the newest pairs, as many as fit in this memory.
POOL_BYTES = 400_000_000


@dataclass(frozen=True)
class Patches:
    """Makes a loss take one tensor (batch, channel, readout, phase), in place of pairs."""

    images: Callable[[Case], Tensor]
    """(channel, readout, phase) of one pair, with the network's input first. It is called once."""
    rows: int | None = None
    columns: int | None = None
    """Left out, a patch spans that axis. Ghosts run along rows, so wide strips teach most."""
    flips: bool = False
    """Mirror each axis half of the time."""

    def __post_init__(self) -> None:
        if any(side is not None and side < 1 for side in (self.rows, self.columns)):
            raise UserError("Give a patch at least 1 pixel a side, or null for the whole image.")

    def size(self, shapes: Sequence[Sequence[int]]) -> list[int]:
        """The largest within `rows` and `columns` that fits images of all these shapes."""
        least = np.min([shape[-2:] for shape in shapes], axis=0).tolist()
        return [min(n, side or n) for n, side in zip(least, (self.rows, self.columns), strict=True)]


class PairBatches:
    def __init__(self, pair: Callable[[int], Case], size: int, reuse: int, seed: int) -> None:
        self._pair, self._size, self._reuse, self._seed = pair, size, reuse, seed

    def __call__(self, step: int) -> list[Case]:
        draws = range(step * self._size, (step + 1) * self._size)
        return [self._pair(self._number(draw)) for draw in draws]

    def for_validation(self, pairs: list[Case]) -> list[list[Case]]:
        """The last batch is filled up from the start, for losses that count on the size."""
        return [
            [pairs[(start + n) % len(pairs)] for n in range(self._size)]
            for start in range(0, len(pairs), self._size)
        ]

    def _number(self, draw: int) -> int:
        sweep, position = divmod(draw, BLOCK)
        shuffled = np.random.default_rng([self._seed, sweep]).permutation(BLOCK)
        return sweep // self._reuse * BLOCK + int(shuffled[position])


class PatchBatches:
    """A new pair joins the pool whenever the patches have covered `reuse` whole images."""

    def __init__(
        self, pair: Callable[[int], Case], size: int, reuse: int, seed: int, patches: Patches
    ) -> None:
        self._pair, self._size, self._seed, self._patches = pair, size, seed, patches
        first = patches.images(pair(0))
        self._per_pair = reuse * first[0].numel() / np.prod(patches.size([first.shape]))
        self._pool = max(BLOCK, POOL_BYTES // first.nbytes)
        self._source = lru_cache(self._pool + BLOCK)(self._prepare)

    def __call__(self, step: int) -> Tensor:
        rng = np.random.default_rng([self._seed, step])
        newest = BLOCK + int(step * self._size / self._per_pair)
        numbers = rng.integers(max(0, newest - self._pool), newest, self._size)
        sources = [self._source(number) for number in numbers.tolist()]
        size = self._patches.size([images.shape for images, _ in sources])
        return torch.stack([self._cut(*source, size, rng) for source in sources])

    def for_validation(self, pairs: list[Case]) -> list[Tensor]:
        return [self._patches.images(pair)[None] for pair in pairs]

    def _prepare(self, number: int) -> tuple[Tensor, list[np.ndarray]]:
        """The images, and the running sum of the input's signal along each axis."""
        images = self._patches.images(self._pair(number)).detach()
        signal = images[0].abs()
        return images, [signal.sum(axis).cumsum(0).numpy(force=True) for axis in (1, 0)]

    def _cut(
        self, images: Tensor, signal: list[np.ndarray], size: list[int], rng: Generator
    ) -> Tensor:
        """Its centre falls where the signal is, since air teaches little."""
        for axis, running, side in zip((1, 2), signal, size, strict=True):
            centre = int(running.searchsorted(rng.random() * running[-1]))
            images = images.narrow(axis, min(max(centre - side // 2, 0), len(running) - side), side)
        return images.flip([axis for axis in (1, 2) if self._patches.flips and rng.random() < 0.5])
