"""Bringing any slice to a square matrix with square pixels."""

import torch
from torch import Tensor
from torch.nn import functional

from mocobench.physics.fourier import centred_axis, fft, ifft, resize_centred

Pair = tuple[float, float]


def square_grid(side: float, spacing: Pair, matrix: int) -> tuple[tuple[int, int], Pair]:
    """The pixels that span `side` mm each way, and their size once resampled to `matrix`."""
    rows, columns = (round(side / size) for size in spacing)
    return (rows, columns), (rows * spacing[0] / matrix, columns * spacing[1] / matrix)


def resample_magnitudes(images: Tensor, grid: tuple[int, int], matrix: int) -> Tensor:
    """Pad (slice, readout, phase) to `grid`, and interpolate it to `matrix` a side."""
    padded = resize_centred(images, grid)[None]
    resampled = functional.interpolate(padded, (matrix, matrix), mode="bicubic", antialias=True)
    return resampled[0].clamp_min(0)


def resample_kspace(kspace: Tensor, grid: tuple[int, int], matrix: int) -> Tensor:
    """Crop or pad the image of (coil, readout, phase) k-space to `grid`, then its k-space."""
    return resize_centred(fft(resize_centred(ifft(kspace), grid)), (matrix, matrix))


def resample_measured(measured: Tensor, columns: int, matrix: int) -> Tensor:
    """(matrix,): the lines of `resample_kspace` that lie within the band that was measured."""
    band = centred_axis(len(measured))[measured]
    lines = centred_axis(matrix)
    in_old_lines = lines * len(measured) / columns
    inside = (in_old_lines >= band[0] - 0.5) & (in_old_lines <= band[-1] + 0.5)
    return inside & torch.isin(lines, centred_axis(columns))
