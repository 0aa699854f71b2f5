"""Moving an image, weighting it by the coils and folding it, one row at a time.

Complex arrays come as floats, with their parts side by side in the last axis. `source` is an
oversampled, periodic image, whose first rows and columns repeat at its end. `affines` (shot, 2, 3)
take a row and a column of the scanner's pixels to a position in it. Folding adds up the rows that
are a fixed distance apart, each times its own of the `twiddles` (shot, row of a fold).
"""

from typing import Any

import numpy as np

from mocobench.kernels.simd import (
    accumulate,
    fold,
    full,
    inline,
    item,
    kernel,
    load,
    repeat,
    store,
    swap,
)

TAPS = 4
LANES = 32
"""A row's floats must be a multiple of this."""
_EVEN = np.tile(np.array([1, 0], np.float32), LANES // 2)
_SIGNS = 2 * _EVEN - 1


@inline
def _locate(affine: Any, row: int, source: Any, steps: int, places: Any) -> None:
    """For each pixel of a row and each axis, its first cell and its step within a cell."""
    for axis in range(2):
        length = np.float32(source.shape[axis] // (1 + axis) - TAPS + 1)
        start = affine[axis, 0] * np.float32(row) + affine[axis, 2] - np.float32(TAPS // 2 - 1)
        slope, last = affine[axis, 1], np.int32(length) - 1
        for at in range(places.shape[2]):
            position = start + slope * np.float32(at)
            position -= length * np.floor(position / length)
            position = position if position > 0 else np.float32(0)  # Even NaN stays in bounds.
            position = position if position < length else np.float32(0)
            cell = min(np.int32(position), last)
            places[0, axis, at] = cell * (1 + axis)
            places[1, axis, at] = np.int32((position - cell) * np.float32(steps) + np.float32(0.5))


@inline
def _gather(source: Any, table: Any, places: Any, row: Any) -> None:
    for at in range(places.shape[2]):
        y, x, step = item(places, (0, 0, at)), item(places, (0, 1, at)), item(places, (1, 0, at))
        column = (
            load(source, (y, x), 8) * item(table, (step, 0))
            + load(source, (y + 1, x), 8) * item(table, (step, 2))
            + load(source, (y + 2, x), 8) * item(table, (step, 4))
            + load(source, (y + 3, x), 8) * item(table, (step, 6))
        )
        store(row, (2 * at,), fold(column * load(table, (item(places, (1, 1, at)), 0), 8), 2))


@inline
def _scatter(source: Any, table: Any, places: Any, row: Any) -> None:
    # Neighbours write to the same cells, and each would wait for the last.
    for first in range(8):
        for at in range(first, places.shape[2], 8):
            y, x = item(places, (0, 0, at)), item(places, (0, 1, at))
            taps = repeat(load(row, (2 * at,), 2), 8) * load(
                table, (item(places, (1, 1, at)), 0), 8
            )
            step = item(places, (1, 0, at))
            for tap in range(TAPS):
                accumulate(source, (y + tap, x), taps * item(table, (step, 2 * tap)))


@inline
def _times(values: Any, real: float, imaginary: float) -> Any:
    return values * real - swap(values, 1) * load(_SIGNS, (0,), LANES) * imaginary


@inline
def _pair_up(reals: Any, imaginaries: Any) -> Any:
    """Complex numbers whose parts are the sums of each pair of lanes."""
    even = load(_EVEN, (0,), LANES)
    return (reals + swap(reals, 1)) * even + (imaginaries + swap(imaginaries, 1)) * (1 - even)


@inline
def _differs(affines: Any, shot: int, other: int) -> bool:
    """Successive shots in one pose share the work of moving the image."""
    is_same = 0 <= other < len(affines)
    for at in range(6):
        is_same = is_same and affines[shot, at // 3, at % 3] == affines[other, at // 3, at % 3]
    return not is_same


@inline
def _move_rows(
    source: Any, table: Any, affines: Any, twiddles: Any, shot: int, first: int, gap: int, work: Any
) -> None:
    places, moved, rows = work
    for part in range(len(rows)):
        if _differs(affines, shot, shot - 1):
            _locate(affines[shot], first + part * gap, source, len(table) - 1, places)
            _gather(source, table, places, moved[part])
        twiddle = twiddles[shot, part]
        for at in range(0, rows.shape[1], LANES):
            values = load(moved, (part, at), LANES)
            store(rows, (part, at), _times(values, twiddle.real, twiddle.imag))


@kernel
def record(source: Any, table: Any, affines: Any, twiddles: Any, maps: Any, folded: Any) -> None:
    """Fill `folded` (shot, row, coil, column), given `maps` (row, coil, row of a fold, column)."""
    gap, coils, parts, floats = maps.shape
    places, rows = np.empty((2, 2, floats // 2), np.int32), np.empty((parts, floats), np.float32)
    work, signs = (places, np.empty_like(rows), rows), load(_SIGNS, (0,), LANES)
    for first in range(gap):
        for shot in range(len(affines)):
            _move_rows(source, table, affines, twiddles, shot, first, gap, work)
            for coil in range(coils):
                for at in range(0, floats, LANES):
                    alike = crossed = full(0, LANES)
                    for part in range(parts):
                        weights = load(maps, (first, coil, part, at), LANES)
                        values = load(rows, (part, at), LANES)
                        alike += weights * values
                        crossed += weights * swap(values, 1)
                    store(folded, (shot, first, coil, at), _pair_up(alike * signs, crossed))


@kernel
def spread(source: Any, table: Any, affines: Any, twiddles: Any, maps: Any, folded: Any) -> None:
    """The adjoint of `record`, added to `source`."""
    gap, coils, parts, floats = maps.shape
    places, rows = np.empty((2, 2, floats // 2), np.int32), np.zeros((parts, floats), np.float32)
    signs = load(_SIGNS, (0,), LANES)
    for first in range(gap):
        for shot in range(len(affines)):
            for part in range(parts):
                twiddle = twiddles[shot, part]
                for at in range(0, floats, LANES):
                    alike = crossed = full(0, LANES)
                    for coil in range(coils):
                        weights = load(maps, (first, coil, part, at), LANES)
                        values = load(folded, (shot, first, coil, at), LANES)
                        alike += weights * values
                        crossed += weights * swap(values, 1)
                    combined = _pair_up(alike, crossed * signs)
                    accumulate(rows, (part, at), _times(combined, twiddle.real, -twiddle.imag))
                if _differs(affines, shot, shot + 1):
                    _locate(affines[shot], first + part * gap, source, len(table) - 1, places)
                    _scatter(source, table, places, rows[part])
                    rows[part] = 0


@kernel
def correlate(source: Any, table: Any, affines: Any, twiddles: Any, maps: Any, folded: Any) -> None:
    """The adjoint of `record` as a function of the maps, written to `maps`."""
    gap, coils, parts, floats = maps.shape
    places, rows = np.empty((2, 2, floats // 2), np.int32), np.empty((parts, floats), np.float32)
    work, signs = (places, np.empty_like(rows), rows), load(_SIGNS, (0,), LANES)
    for first in range(gap):
        maps[first] = 0
        for shot in range(len(affines)):
            _move_rows(source, table, affines, twiddles, shot, first, gap, work)
            for coil in range(coils):
                for part in range(parts):
                    for at in range(0, floats, LANES):
                        moved = load(rows, (part, at), LANES)
                        values = load(folded, (shot, first, coil, at), LANES)
                        product = _pair_up(moved * values, moved * swap(values, 1) * signs)
                        accumulate(maps, (first, coil, part, at), product)
