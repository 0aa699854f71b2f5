"""Warping one complex image by several displacement fields."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from mocobench.kernels.simd import accumulate, fold, inline, item, join, kernel, load, repeat, store

_MARGIN = 2
# Each corner's weight along an axis, as a constant and a slope, twice for complex values.
_DOWN = np.array([[1, 1, 0, 0], [-1, -1, 1, 1]], np.float32).repeat(2, axis=1)
_ACROSS = np.array([[1, 0, 1, 0], [-1, 1, -1, 1]], np.float32).repeat(2, axis=1)


def warp(image: Tensor, fields: Tensor) -> Tensor:
    """Sample `image` (readout, phase) bilinearly at each pixel plus its displacement.

    `fields` (group, readout, phase, 2) holds displacements along phase and then readout, in units
    of half the distance from the first pixel to the last. Outside the image all is zero.
    """
    if image.is_cpu:
        padded = functional.pad(torch.view_as_real(image), (0, 0, *[_MARGIN] * 4))
        return torch.view_as_complex(_Warp.apply(padded, fields))
    return warp_with_torch(image, fields)


def warp_with_torch(image: Tensor, fields: Tensor) -> Tensor:
    axes = (torch.linspace(-1, 1, length, device=image.device) for length in image.shape[::-1])
    grid = fields + torch.stack(torch.meshgrid(*axes, indexing="xy"), dim=-1)
    parts = torch.view_as_real(image).permute(2, 0, 1)[None]
    moved = functional.grid_sample(parts, grid.flatten(0, 1)[None], align_corners=True)
    return torch.complex(*moved[0]).view(fields.shape[:-1])


class _Warp(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, padded: Tensor, fields: Tensor) -> Tensor:
        context.arrays = padded.contiguous().numpy(), fields.contiguous().numpy()
        moved = torch.empty(fields.shape)
        _forward(*context.arrays, moved.numpy())
        return moved

    @staticmethod
    def backward(context: Any, slopes: Tensor) -> tuple[Tensor, Tensor]:
        for_image, for_fields = torch.zeros(context.arrays[0].shape), torch.empty(slopes.shape)
        slopes = slopes.contiguous()
        _backward(*context.arrays, slopes.numpy(), for_image.numpy(), for_fields.numpy())
        return for_image, for_fields


@inline
def _locate(pixel: int, displacement: float, length: int) -> tuple[Any, Any]:
    """The cell of the padded image, and the place within it. Even NaN stays in bounds."""
    shift = displacement * np.float32((length - 1) / 2)
    position = np.float32(pixel) + shift
    position = position if position > np.float32(-_MARGIN) else np.float32(-_MARGIN)
    position = position if position < np.float32(length) else np.float32(length)
    cell = np.floor(position)
    return np.int32(cell) + _MARGIN, position - cell


@inline
def _locate_row(fields: Any, row: int, cells: Any, places: Any) -> None:
    """Done for a whole row of `fields` (readout, phase, 2) at once, so that it vectorises."""
    height, width = fields.shape[:2]
    for at in range(width):
        cells[0, at], places[0, at] = _locate(row, item(fields, (row, at, 1)), height)
        cells[1, at], places[1, at] = _locate(at, item(fields, (row, at, 0)), width)


@inline
def _shares(places: Any, at: int) -> tuple[Any, Any]:
    """The vertical and the horizontal weight of each of a cell's corners."""
    return (
        load(_DOWN, (0, 0), 8) + load(_DOWN, (1, 0), 8) * places[0, at],
        load(_ACROSS, (0, 0), 8) + load(_ACROSS, (1, 0), 8) * places[1, at],
    )


@inline
def _corners(image: Any, y: int, x: int) -> Any:
    return join(load(image, (y, x, 0), 4), load(image, (y + 1, x, 0), 4))


@kernel
def _forward(image: Any, fields: Any, moved: Any) -> None:
    groups, height, width = fields.shape[:3]
    cells, places = np.empty((2, width), np.int32), np.empty((2, width), np.float32)
    for group in range(groups):
        for row in range(height):
            _locate_row(fields[group], row, cells, places)
            for at in range(width):
                down, across = _shares(places, at)
                corners = _corners(image, cells[0, at], cells[1, at])
                store(moved, (group, row, at, 0), fold(corners * down * across, 2))


@kernel
def _backward(image: Any, fields: Any, slopes: Any, for_image: Any, for_fields: Any) -> None:
    groups, height, width = fields.shape[:3]
    cells, places = np.empty((2, width), np.int32), np.empty((2, width), np.float32)
    down_rate = load(_DOWN, (1, 0), 8) * ((height - 1) / 2)
    across_rate = load(_ACROSS, (1, 0), 8) * ((width - 1) / 2)
    # Summing by cell keeps a pixel from waiting for its neighbour's write to a shared corner.
    for_cells = np.zeros((height + _MARGIN + 1, width + _MARGIN + 1, 8), np.float32)
    for row in range(height):
        for group in range(groups):
            _locate_row(fields[group], row, cells, places)
            for at in range(width):
                y, x = cells[0, at], cells[1, at]
                down, across = _shares(places, at)
                slope = repeat(load(slopes, (group, row, at, 0), 2), 8)
                accumulate(for_cells, (y, x, 0), slope * down * across)
                pull = slope * _corners(image, y, x)
                for_fields[group, row, at, 0] = fold(pull * down * across_rate, 1)
                for_fields[group, row, at, 1] = fold(pull * across * down_rate, 1)
    for y in range(for_cells.shape[0]):
        for corner in range(4):
            for x in range(for_cells.shape[1]):
                owed = load(for_cells, (y, x, 2 * corner), 2)
                accumulate(for_image, (y + corner // 2, x + corner % 2, 0), owed)
