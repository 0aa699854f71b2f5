"""One level of a hash grid on the CPU: reading it at every point, and the adjoint.

Going through the points would miss the cache at every corner. But a corner's entry combines its
plane's term with an in-plane entry that all planes share. So these kernels go through the in-plane
entries in order, which reads the table in sequence, and serve eight planes of a pixel at once.
"""

from typing import Any, NamedTuple

import numpy as np

from mocobench.kernels.simd import (
    accumulate,
    full,
    inline,
    interleave_pairs,
    item,
    kernel,
    load,
    prefetch,
    store,
    swap,
    where_greater,
)

PLANES = 8
# So many in-plane entries, for eight planes, stay in the first-level cache.
CHUNK = 256
LOOK_AHEAD = 96


class Corners(NamedTuple):
    """Every pixel's four in-plane corners, sorted by the chunk that holds their entry."""

    chunk_starts: np.ndarray
    slots: np.ndarray
    """Each corner's entry, counted within its chunk."""
    pixels: np.ndarray
    weights: np.ndarray


@inline
def _entry(first: int, second: int, hashed: bool, size: int) -> int:
    return first ^ second if hashed else (first + second) & (size - 1)


@kernel
def sort_corners(size: int, hashed: bool, rows: Any, columns: Any) -> Corners:
    """Each axis comes as (terms, weights), as in `networks.implicit.grid`."""
    starts = np.zeros(-(-size // CHUNK) + 1, np.int64)
    for row_term in rows[0].ravel():
        for column_term in columns[0].ravel():
            starts[_entry(row_term, column_term, hashed, size) // CHUNK + 1] += 1
    starts = starts.cumsum()
    free, total, width = starts.copy(), starts[-1], len(columns[1])
    slots, weights = np.empty(total, np.uint8), np.empty(total, np.float32)
    pixels = np.zeros(total + LOOK_AHEAD, np.uint32)
    for row, column, down, across in np.ndindex(len(rows[1]), width, 2, 2):
        entry = _entry(rows[0][row, down], columns[0][column, across], hashed, size)
        at = free[entry // CHUNK]
        free[entry // CHUNK] += 1
        slots[at], pixels[at] = entry % CHUNK, row * width + column
        weights[at] = abs(1 - down - rows[1][row]) * abs(1 - across - columns[1][column])
    return Corners(starts, slots, pixels, weights)


@inline
def _add_row(target: Any, to: int, source: Any, start: int, length: int, weight: float) -> None:
    """`target[to, :length] += source[start, :length] * weight`, in the widest vectors that fit."""
    if length & 16:
        accumulate(target, (to, 0), load(source, (start, 0), 16) * weight)
    if length & 8:
        accumulate(target, (to, 0), load(source, (start, 0), 8) * weight)
    if length & 4:
        accumulate(target, (to, length & 8), load(source, (start, length & 8), 4) * weight)
    if length & 2:
        accumulate(target, (to, length & 12), load(source, (start, length & 12), 2) * weight)


@inline
def _visit_pixels(
    features: Any, length: int, corners: Any, chunk: int, values: Any, adjoint: bool
) -> None:
    """Add a chunk's `values` (slot, ≥ length) to the pixels that use it, or the reverse."""
    for corner in range(corners.chunk_starts[chunk], corners.chunk_starts[chunk + 1]):
        prefetch(features, (item(corners.pixels, (corner + LOOK_AHEAD,)), 0))
        slot, pixel = item(corners.slots, (corner,)), item(corners.pixels, (corner,))
        if adjoint:
            _add_row(values, slot, features, pixel, length, item(corners.weights, (corner,)))
        else:
            _add_row(features, pixel, values, slot, length, item(corners.weights, (corner,)))


@inline
def _reorder(entries: Any, term: int) -> Any:
    """Eight entries, each moved to its place exclusive-or `term`."""
    entries = where_greater(term & 1, 0, swap(entries, 2), entries)
    entries = where_greater(term & 2, 0, swap(entries, 4), entries)
    return where_greater(term & 4, 0, swap(entries, 8), entries)


@inline
def _visit_planes(
    table: Any, hashed: bool, planes: Any, chunk: int, mixed: Any, adjoint: bool
) -> None:
    """Interpolate a chunk between planes, into one row of `mixed` per plane and eight entries.

    On a hashed level a plane's term only reorders the eight. On a dense one, in-plane entries are
    multiples of the resolution, so only the first of the eight is ever used.
    """
    (terms, shares), size = planes, len(table)
    for plane in range(len(shares)):
        near_term, far_term, share = terms[plane, 0], terms[plane, 1], shares[plane]
        for slot in range(0, min(CHUNK, size), 8):
            # Indexing along the last axis alone spares a multiplication by the stride.
            entry, row = chunk * CHUNK + slot, (0, 16 * (slot + plane))
            prefetch(table, (0, 2 * _entry(entry + CHUNK, near_term, hashed, size)))
            near = (0, 2 * (_entry(entry, near_term, hashed, size) & ~7))
            far = (0, 2 * (_entry(entry, far_term, hashed, size) & ~7))
            if adjoint:
                value = load(mixed, row, 16)
                lower, upper = value - value * share, value * share
                accumulate(table, near, _reorder(lower, near_term))
                accumulate(table, far, _reorder(upper, far_term))
            else:
                lower = _reorder(load(table, near, 16), near_term)
                upper = _reorder(load(table, far, 16), far_term)
                store(mixed, row, lower + (upper - lower) * share)


@inline
def _riffle(rows: Any) -> Any:
    a, b, c, d, e, f, g, h = rows
    first = interleave_pairs(a, e) + interleave_pairs(b, f)
    return first + interleave_pairs(c, g) + interleave_pairs(d, h)


@inline
def _four_rows(array: Any, row: int) -> Any:
    first = load(array, (row, 0), 16), load(array, (row + 1, 0), 16)
    return (*first, load(array, (row + 2, 0), 16), load(array, (row + 3, 0), 16))


@inline
def _transpose(mixed: Any) -> None:
    """Swap planes and entries, within each block of eight rows."""
    for block in range(0, CHUNK, 8):
        rows = _riffle(_riffle(_riffle(_four_rows(mixed, block) + _four_rows(mixed, block + 4))))
        for row in range(8):
            store(mixed, (block + row, 0), rows[row])


@inline
def _visit(
    table: Any, hashed: bool, planes: Any, corners: Any, mixed: Any, features: Any, adjoint: bool
) -> None:
    length = features.shape[1]
    for chunk in range(len(corners.chunk_starts) - 1):
        if not len(planes[1]):
            _visit_pixels(features, 2, corners, chunk, table[chunk * CHUNK :], adjoint)
            continue
        if adjoint:
            for slot in range(CHUNK):
                store(mixed, (slot, 0), full(0, 16))
        else:
            _visit_planes(table, hashed, planes, chunk, mixed, False)
            _transpose(mixed)
        # A loop of its own for the usual length, so that it asks nothing at each corner.
        if length == 16:
            _visit_pixels(features, 16, corners, chunk, mixed, adjoint)
        else:
            _visit_pixels(features, length, corners, chunk, mixed, adjoint)
        if adjoint:
            _transpose(mixed)
            _visit_planes(table, hashed, planes, chunk, mixed, True)


@kernel
def encode(table: Any, hashed: bool, planes: Any, corners: Any, mixed: Any, features: Any) -> None:
    """Fill `features` (pixel, 2 × plane) from `table` (entry, 2). An image has no `planes`.

    `mixed` (CHUNK, 2 × PLANES) is scratch.
    """
    features.reshape(-1)[:] = 0
    # Two copies of the loops, so that neither asks at every entry whether the level is hashed.
    if hashed:
        _visit(table, True, planes, corners, mixed, features, False)
    else:
        _visit(table, False, planes, corners, mixed, features, False)


@kernel
def encode_adjoint(
    table: Any, hashed: bool, planes: Any, corners: Any, mixed: Any, features: Any
) -> None:
    """Add to `table` what `features` owe each entry."""
    # Memory gives the features faster in sequence than in the order of the corners.
    for at in range(0, features.size, 16):
        prefetch(features, (0, at))
    if hashed:
        _visit(table, True, planes, corners, mixed, features, True)
    else:
        _visit(table, False, planes, corners, mixed, features, True)
