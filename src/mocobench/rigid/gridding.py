"""A non-uniform FFT in torch: Kaiser-Bessel interpolation on an oversampled grid."""

import math
from functools import cache, cached_property

import torch
from torch import Tensor
from torch.nn import functional

from mocobench.physics.fourier import centred_axis, resize_centred

# The cheapest pair whose error stays below the noise of a scan.
OVERSAMPLING = 1.5
WIDTH = 4
# The kernel's shape that aliases least (Beatty et al., 2005).
BETA = math.pi * math.sqrt((WIDTH * (1 - 0.5 / OVERSAMPLING)) ** 2 - 0.8)
TABLE_STEPS = 4096


class Gridding:
    """Takes images (channel, readout, phase) to their spectra (point, channel), to about 0.3 %.

    `points` is (2, point) in cycles per pixel. The scale is that of the orthonormal FFT.
    """

    def __init__(self, points: Tensor, shape: tuple[int, int]) -> None:
        self.shape = shape
        self.grid = (_grid_length(shape[0]), _grid_length(shape[1]))
        (rows, row_taps), (columns, column_taps) = map(_taps, points, self.grid)
        self.cells = (rows[:, :, None] * self.grid[1] + columns[:, None]).flatten(1)
        self.taps = (row_taps[:, :, None] * column_taps[:, None]).flatten(1)
        tapers = (_taper(*lengths, points.device) for lengths in zip(shape, self.grid, strict=True))
        self.taper = torch.outer(*tapers)

    def forward(self, images: Tensor) -> Tensor:
        spectra = torch.fft.fft2(resize_centred(images * self.taper, self.grid))
        return _weighted_sums(spectra.flatten(1).T, self.cells, self.taps)

    def adjoint(self, samples: Tensor) -> Tensor:
        spectra = _weighted_sums(samples, *self._transpose).T.unflatten(1, self.grid)
        images = torch.fft.ifft2(spectra.contiguous(), norm="forward")
        return resize_centred(images, self.shape) * self.taper

    @cached_property
    def _transpose(self) -> tuple[Tensor, Tensor, Tensor]:
        """The points that touch each cell. Gathering is faster than scattering, and repeatable."""
        cells = self.cells.flatten()
        order = cells.argsort(stable=True)
        counts = torch.bincount(cells, minlength=math.prod(self.grid))
        starts = counts.cumsum(0) - counts
        return order.int() // WIDTH**2, self.taps.flatten()[order], starts.int()


def _weighted_sums(
    rows: Tensor, chosen: Tensor, taps: Tensor, starts: Tensor | None = None
) -> Tensor:
    parts = torch.view_as_real(rows.contiguous()).flatten(1)
    sums = functional.embedding_bag(chosen, parts, starts, mode="sum", per_sample_weights=taps)
    return torch.view_as_complex(sums.unflatten(1, (-1, 2)))


def _grid_length(length: int) -> int:
    return 16 * math.ceil(OVERSAMPLING * length / 16)


def _taps(frequencies: Tensor, length: int) -> tuple[Tensor, Tensor]:
    """(point, WIDTH) cells along one axis, and their weights."""
    positions = frequencies * length
    below = positions.floor()
    offsets = _offsets(below.device)
    taps = _kernel_table(below.device).index_select(
        0, ((positions - below) * TABLE_STEPS).round().long()
    )
    cells = below.int()[:, None] + offsets
    # The alternating sign moves the origin to the middle of the grid.
    return cells % length, taps * (1 - 2 * (cells & 1))


def _offsets(device: torch.device) -> Tensor:
    return torch.arange(WIDTH, device=device, dtype=torch.int32) + 1 - WIDTH // 2


@cache
def _kernel_table(device: torch.device) -> Tensor:
    """(step, WIDTH): the weights for a point that lies each fraction of the way across a cell."""
    fractions = torch.linspace(0, 1, TABLE_STEPS + 1, device=device)[:, None]
    distances = 2 * (_offsets(device) - fractions) / WIDTH
    return torch.special.i0(BETA * (1 - distances**2).sqrt())


def _taper(length: int, grid: int, device: torch.device) -> Tensor:
    """One over the kernel's Fourier transform."""
    root = (BETA**2 - (math.pi * WIDTH * centred_axis(length, device) / grid) ** 2).sqrt()
    return root / (WIDTH * root.sinh() * math.sqrt(length))
