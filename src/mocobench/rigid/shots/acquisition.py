"""An acquisition that moves the image once for each shot, under coils that stay put. CPU only."""

from collections.abc import Callable, Iterator
from functools import cache
from itertools import product

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from mocobench.physics import gridding
from mocobench.rigid.acquisition import Acquisition
from mocobench.rigid.measurement import Measurement
from mocobench.rigid.prior import power
from mocobench.rigid.sensitivities import GRID, fit_maps, maps_at
from mocobench.rigid.shots import kernels
from mocobench.rigid.shots.layout import ShotLayout

MARGIN = kernels.TAPS - 1
CPU = torch.device("cpu")
# Every eighth step is fine enough, and lets the table stay in cache.
TABLE = gridding.kernel_table(kernels.TAPS, CPU)[::8].repeat_interleave(2, 1).numpy()


class ShotAcquisition(Acquisition):
    def __init__(self, data: Measurement, layout: ShotLayout, poses: Tensor, maps: Tensor) -> None:
        """`poses` is (phase, 3), and alike within a shot."""
        super().__init__(data, layout.lines, poses[layout.lines], layout.steps)
        self.layout, self.samples, self.maps = layout, layout.samples, maps_at(maps, layout.grid)
        self._folds = self.maps.unflatten(2, (layout.period, -1)).permute(3, 0, 2, 1).contiguous()
        self._cells = tuple(gridding.grid_length(length) for length in self.shape[::-1])
        self._affines = self._to_cells(poses[layout.first_lines].double().numpy())

    def forward(self, image: Tensor) -> Tensor:
        gap, coils, _, length = self._folds.shape
        folded = image.new_empty(len(self._affines), gap, coils * length)
        self._run(kernels.record, self._oversampled(image), self._folds, folded)
        lines = (self.layout.transform @ folded).view(-1, coils, length)
        return torch.fft.fft(lines if self.layout.filled is None else lines[self.layout.filled])

    def adjoint(self, samples: Tensor) -> Tensor:
        source = samples.new_zeros(self._cells[0] + MARGIN, self._cells[1] + MARGIN)
        self._run(kernels.spread, source, self._folds, self._folded(samples))
        source[:, :MARGIN] += source[:, -MARGIN:]
        source[:MARGIN] += source[-MARGIN:]
        wide, taper = torch.fft.fft2(source[:-MARGIN, :-MARGIN]), _taper(self.shape)
        spectrum = torch.empty_like(taper)
        for corner in _corners(self.shape):
            torch.mul(wide[corner], taper[corner], out=spectrum[corner])
        return torch.fft.ifft2(spectrum, norm="forward").T.contiguous()

    def better_maps(self, image: Tensor, residual: Tensor) -> Tensor:
        slopes = torch.empty_like(self._folds)
        self._run(kernels.correlate, self._oversampled(image), slopes, self._folded(residual))
        weights = self._coverage(image)
        return fit_maps(self.maps * weights + slopes.permute(1, 3, 2, 0).flatten(2), weights)

    def _run(self, kernel: Callable[..., None], *arrays: Tensor) -> None:
        source, maps, folded = (torch.view_as_real(x).flatten(-2).numpy() for x in arrays)
        folded = folded.reshape(*folded.shape[:2], maps.shape[1], -1)
        kernel(source, TABLE, self._affines, self.layout.twiddles, maps, folded)

    def _folded(self, samples: Tensor) -> Tensor:
        lines = torch.fft.ifft(samples, norm="forward").flatten(1)
        slots = self.layout.transform.shape[:2]
        if (filled := self.layout.filled) is not None:
            lines = lines.new_zeros(slots.numel(), lines.shape[1]).index_copy_(0, filled, lines)
        return self.layout.transform.mH @ lines.unflatten(0, slots)

    def _oversampled(self, image: Tensor) -> Tensor:
        """Transposed, and sharpened by as much as the kernel will blur it."""
        spectrum, taper = torch.fft.fft2(image.T), _taper(self.shape)
        wide = spectrum.new_zeros(self._cells)
        for corner in _corners(self.shape):
            torch.mul(spectrum[corner], taper[corner], out=wide[corner])
        source = torch.fft.ifft2(wide, norm="forward")
        return functional.pad(source[None], (0, MARGIN, 0, MARGIN), "circular")[0]

    def _to_cells(self, poses: np.ndarray) -> np.ndarray:
        """(shot, 2, 3): from the scanner's (phase, readout, 1) to the oversampled image's cells."""
        sides = np.multiply(self.shape, self.spacing)
        steps = sides / self.layout.grid
        corners = -steps * (np.array(self.layout.grid) // 2) - poses[:, 1:]
        columns = np.broadcast_arrays(1j * steps[1], steps[0], corners[:, 0] + 1j * corners[:, 1])
        unturned = np.stack(columns, 1) * np.exp(-1j * np.radians(poses[:, :1]))
        shares = np.stack([unturned.real, unturned.imag], 1) / sides[:, None]
        shares[..., 2] += np.array(self.shape) // 2 / np.array(self.shape)
        return (shares[:, ::-1] * np.array(self._cells)[:, None]).astype(np.float32)

    def _coverage(self, image: Tensor) -> Tensor:
        """The power of the head at each of the scanner's pixels, on average over the shots."""
        grid = self.layout.grid
        rows, columns = ((np.arange(GRID) + 0.5) * length / GRID for length in grid)
        places = np.stack(np.broadcast_arrays(columns, rows[:, None], 1), -1)
        cells = places @ self._affines.mT[:, None]
        shares = torch.from_numpy(2 * cells / self._cells - 1).float()
        coarse = functional.adaptive_avg_pool2d(power(image)[None, None], GRID)
        moved = functional.grid_sample(
            coarse, shares.view(1, -1, GRID, 2), "bilinear", "border", False
        )
        mean = moved.view(1, -1, GRID, GRID).mean(1, keepdim=True)
        enlarged = functional.interpolate(mean, grid, mode="bilinear")[0, 0]
        return enlarged * (image.numel() / enlarged.numel())


def _corners(shape: tuple[int, int]) -> Iterator[tuple[slice, ...]]:
    """Where an FFT of any size keeps the frequencies of a transposed image of `shape`."""
    return product(*((slice((n + 1) // 2), slice(-(n // 2), None)) for n in shape[::-1]))


@cache
def _taper(shape: tuple[int, int]) -> Tensor:
    down, across = (gridding.taper(n, kernels.TAPS, CPU) / n**0.5 for n in shape)
    return torch.fft.ifftshift(across[:, None] * down) + 0j
