"""Resampling a fixed stack of complex images, each under its own affine map."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from mocobench.kernels.simd import fold, full, inline, kernel, lane, load, repeat, store

_MARGIN = 4
# Keys' cubic with a = -0.75, as in PyTorch: (power of the offset, tap), twice for complex values.
_CUBIC = np.array(
    [[0, 1, 0, 0], [-0.75, 0, 0.75, 0], [1.5, -2.25, 1.5, -0.75], [-0.75, 1.25, -1.25, 0.75]],
    np.float32,
).repeat(2, axis=1)


class AffineSampler:
    """Bicubic samples of `images` (group, readout, phase), which are zero beyond their edges."""

    def __init__(self, images: Tensor) -> None:
        self.images = images
        self._padded = functional.pad(torch.view_as_real(images), (0, 0, *[_MARGIN] * 4))

    def __call__(self, maps: Tensor) -> Tensor:
        """Read pixel (i, j) of each image at `map @ (i, j, 1)`, given (group, 2, 3) maps."""
        if maps.is_cpu:
            return torch.view_as_complex(_Sample.apply(self._padded, maps))
        return self.with_torch(maps)

    def with_torch(self, maps: Tensor) -> Tensor:
        lengths = self.images.shape[1:]
        rows, columns = (torch.arange(length, device=maps.device) for length in lengths)
        positions = [
            (m[:, 0] * rows[:, None] + m[:, 1] * columns + m[:, 2]) * (2 / (length - 1)) - 1
            for m, length in zip(maps[..., None, None].unbind(1), lengths, strict=True)
        ]
        parts = torch.view_as_real(self.images).permute(0, 3, 1, 2)
        grid = torch.stack(positions[::-1], dim=-1)
        sampled = functional.grid_sample(parts, grid, mode="bicubic", align_corners=True)
        return torch.complex(*sampled.unbind(1))


class _Sample(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, padded: Tensor, maps: Tensor) -> Tensor:
        context.arrays = padded.contiguous().numpy(), maps.contiguous().numpy()
        groups, height, width = padded.shape[:3]
        sampled = torch.empty(groups, height - 2 * _MARGIN, width - 2 * _MARGIN, 2)
        _forward(*context.arrays, sampled.numpy())
        return sampled

    @staticmethod
    def backward(context: Any, slopes: Tensor) -> tuple[None, Tensor]:
        for_maps = torch.zeros(len(slopes), 2, 3, dtype=torch.float64)
        _backward(*context.arrays, slopes.contiguous().numpy(), for_maps.numpy())
        return None, for_maps.float()


@inline
def _locate_row(affine: Any, row: int, lengths: Any, cells: Any, places: Any) -> None:
    """The first tap and the offset of each pixel of a row. Even NaN stays in bounds."""
    for axis in range(2):
        start, step = affine[axis, 0] * np.float32(row) + affine[axis, 2], affine[axis, 1]
        lowest, highest = np.float32(1 - _MARGIN), np.float32(lengths[axis] + 1)
        for at in range(cells.shape[1]):
            position = start + step * np.float32(at)
            position = position if position > lowest else lowest
            position = position if position < highest else highest
            cell = np.floor(position)
            cells[axis, at], places[axis, at] = np.int32(cell) + _MARGIN - 1, position - cell


@inline
def _weights(t: float) -> tuple[Any, Any]:
    """The four taps' weights at offset t, and their derivatives."""
    constant, linear = load(_CUBIC, (0, 0), 8), load(_CUBIC, (1, 0), 8)
    square, cube = load(_CUBIC, (2, 0), 8), load(_CUBIC, (3, 0), 8)
    return ((cube * t + square) * t + linear) * t + constant, (
        cube * 3 * t + square * 2
    ) * t + linear


@inline
def _blend_rows(image: Any, y: int, x: int, weights: Any) -> Any:
    return (
        load(image, (y, x, 0), 8) * lane(weights, 0)
        + load(image, (y + 1, x, 0), 8) * lane(weights, 2)
        + load(image, (y + 2, x, 0), 8) * lane(weights, 4)
        + load(image, (y + 3, x, 0), 8) * lane(weights, 6)
    )


@kernel
def _forward(images: Any, maps: Any, sampled: Any) -> None:
    groups, height, width = sampled.shape[:3]
    cells, places = np.empty((2, width), np.int32), np.empty((2, width), np.float32)
    for group in range(groups):
        image = images[group]
        for row in range(height):
            _locate_row(maps[group], row, (height, width), cells, places)
            for at in range(width):
                down, across = _weights(places[0, at])[0], _weights(places[1, at])[0]
                taps = _blend_rows(image, cells[0, at], cells[1, at], down) * across
                store(sampled, (group, row, at, 0), fold(taps, 2))


@kernel
def _backward(images: Any, maps: Any, slopes: Any, for_maps: Any) -> None:
    groups, height, width = slopes.shape[:3]
    cells, places = np.empty((2, width), np.int32), np.empty((2, width), np.float32)
    for group in range(groups):
        image = images[group]
        for row in range(height):
            _locate_row(maps[group], row, (height, width), cells, places)
            vertical = horizontal = vertical_moment = horizontal_moment = full(0, 8)
            for at in range(width):
                y, x = cells[0, at], cells[1, at]
                down, down_rate = _weights(places[0, at])
                across, across_rate = _weights(places[1, at])
                slope = repeat(load(slopes, (group, row, at, 0), 2), 8)
                for_y = _blend_rows(image, y, x, down_rate) * across * slope
                for_x = _blend_rows(image, y, x, down) * across_rate * slope
                vertical += for_y
                horizontal += for_x
                vertical_moment += for_y * at
                horizontal_moment += for_x * at
            for axis, (total, moment) in enumerate(
                ((vertical, vertical_moment), (horizontal, horizontal_moment))
            ):
                for_maps[group, axis, 0] += fold(total, 1) * row
                for_maps[group, axis, 1] += fold(moment, 1)
                for_maps[group, axis, 2] += fold(total, 1)
