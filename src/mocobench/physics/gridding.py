"""Non-uniform FFTs: an image's spectrum at any points, on the scale of the orthonormal FFT."""

import math
from functools import cache, cached_property, reduce
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from mocobench.physics.fourier import centred_axis, last_axes, resize_centred

# With a width of 4, the cheapest pair whose error stays below the noise of a scan.
OVERSAMPLING = 1.5
TABLE_STEPS = 4096


class Gridding:
    """Takes images (channel, *shape) to their spectra (point, channel), on any device.

    `points` is (axis, point) in cycles per pixel. Each is interpolated from `width` cells a side
    of an oversampled grid, under a Kaiser-Bessel kernel: 4 gives about 0.3 %, and 6 about 0.02 %.
    """

    def __init__(self, points: Tensor, shape: tuple[int, ...], width: int = 4) -> None:
        self.shape, self.axes = shape, last_axes(len(shape))
        self.grid = tuple(map(grid_length, shape))
        self.cells, self.taps = _taps(points[0], self.grid[0], width)
        for frequencies, length in zip(points[1:], self.grid[1:], strict=True):
            cells, taps = _taps(frequencies, length, width)
            self.cells = (self.cells[:, :, None] * length + cells[:, None]).flatten(1)
            self.taps = (self.taps[:, :, None] * taps[:, None]).flatten(1)
        tapers = (taper(length, width, points.device) for length in shape)
        self.taper = reduce(lambda earlier, later: earlier[..., None] * later, tapers)

    def forward(self, images: Tensor) -> Tensor:
        spectra = torch.fft.fftn(resize_centred(images * self.taper, self.grid), dim=self.axes)
        return _weighted_sums(spectra.flatten(1).T, self.cells, self.taps)

    def adjoint(self, samples: Tensor) -> Tensor:
        spectra = _weighted_sums(samples, *self._transpose).T.unflatten(1, self.grid)
        images = torch.fft.ifftn(spectra.contiguous(), dim=self.axes, norm="forward")
        return resize_centred(images, self.shape) * self.taper

    @cached_property
    def _transpose(self) -> tuple[Tensor, Tensor, Tensor]:
        """The points that touch each cell. Gathering is faster than scattering, and repeatable."""
        cells = self.cells.flatten()
        order = cells.argsort(stable=True)
        counts = torch.bincount(cells, minlength=math.prod(self.grid))
        starts = counts.cumsum(0) - counts
        return order.int() // self.cells.shape[1], self.taps.flatten()[order], starts.int()


class FinufftGridding:
    """The same through FINUFFT, on the CPU, to about 0.1 %.

    For volumes, where the taps that `Gridding` stores would take gigabytes.
    """

    def __init__(self, points: Tensor, shape: tuple[int, ...]) -> None:
        self.radians = (2 * math.pi * points).contiguous().numpy()
        self.shape, self.scale = shape, math.prod(shape) ** -0.5

    def forward(self, images: Tensor) -> Tensor:
        return self._execute(self._sampling, images).T * self.scale

    def adjoint(self, samples: Tensor) -> Tensor:
        return self._execute(self._spreading, samples.T * self.scale)

    @cached_property
    def _sampling(self) -> Any:
        return self._plan(kind=2, sign=-1)

    @cached_property
    def _spreading(self) -> Any:
        return self._plan(kind=1, sign=1)

    def _plan(self, kind: int, sign: int) -> Any:
        import finufft  # Only volumes need it.

        # Several threads would add up in another order each time.
        plan = finufft.Plan(
            kind, self.shape, eps=1e-3, isign=sign, dtype="complex64", upsampfac=1.25, nthreads=1
        )
        plan.setpts(*self.radians)
        return plan

    @staticmethod
    def _execute(plan: Any, channels: Tensor) -> Tensor:
        arrays = channels.contiguous().numpy(force=True)
        return torch.stack([torch.from_numpy(plan.execute(array)) for array in arrays])


def _weighted_sums(
    rows: Tensor, chosen: Tensor, taps: Tensor, starts: Tensor | None = None
) -> Tensor:
    parts = torch.view_as_real(rows.contiguous()).flatten(1)
    sums = functional.embedding_bag(chosen, parts, starts, mode="sum", per_sample_weights=taps)
    return torch.view_as_complex(sums.unflatten(1, (-1, 2)))


def grid_length(length: int) -> int:
    return 16 * math.ceil(OVERSAMPLING * length / 16)


def _taps(frequencies: Tensor, length: int, width: int) -> tuple[Tensor, Tensor]:
    """(point, width) cells along one axis, and their weights."""
    positions = frequencies * length
    below = positions.floor()
    steps = ((positions - below) * TABLE_STEPS).round().long()
    taps = kernel_table(width, below.device).index_select(0, steps)
    cells = below.int()[:, None] + _offsets(width, below.device)
    # The alternating sign moves the origin to the middle of the grid.
    return cells % length, taps * (1 - 2 * (cells & 1))


def _offsets(width: int, device: torch.device) -> Tensor:
    return torch.arange(width, device=device, dtype=torch.int32) + 1 - width // 2


def _beta(width: int) -> float:
    """The kernel's shape that aliases least (Beatty et al., 2005)."""
    return math.pi * math.sqrt((width * (1 - 0.5 / OVERSAMPLING)) ** 2 - 0.8)


@cache
def kernel_table(width: int, device: torch.device) -> Tensor:
    """(step, width): the weights for a point that lies each fraction of the way across a cell."""
    fractions = torch.linspace(0, 1, TABLE_STEPS + 1, device=device)[:, None]
    distances = 2 * (_offsets(width, device) - fractions) / width
    return torch.special.i0(_beta(width) * (1 - distances**2).sqrt())


def taper(length: int, width: int, device: torch.device) -> Tensor:
    """One over the kernel's Fourier transform."""
    angles = math.pi * width * centred_axis(length, device) / grid_length(length)
    root = (_beta(width) ** 2 - angles**2).sqrt()
    return root / (width * root.sinh() * math.sqrt(length))
