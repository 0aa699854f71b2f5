"""One level of a hash grid on the CPU: reading it at every point, and the adjoint.

Each axis comes as (terms, weights), as in `networks.implicit.grid`. A row of points lies between
two edges of the lattice. Rows in one cell share both edges and rows in adjacent cells share one,
so a coarse level reads its table for only a few rows.
"""

from typing import Any

import numpy as np

from mocobench.kernels.simd import accumulate, inline, item, kernel, load, store


@inline
def _entry(first: int, second: int, hashed: bool, size: int) -> int:
    return first ^ second if hashed else (first + second) & (size - 1)


@inline
def _visit_edge(
    table: Any, hashed: bool, plane: Any, term: int, columns: Any, edge: Any, adjoint: bool
) -> None:
    """Interpolate the table into `edge` (column, 2), or empty `edge` into the table."""
    (near_term, far_term, far_share), (terms, weights), size = plane, columns, len(table)
    near, far = _entry(near_term, term, hashed, size), _entry(far_term, term, hashed, size)
    near_share = np.float32(1) - far_share
    for column in range(len(weights)):
        left, right = item(terms, (column, 0)), item(terms, (column, 1))
        near_left = (_entry(near, left, hashed, size), 0)
        near_right = (_entry(near, right, hashed, size), 0)
        far_left = (_entry(far, left, hashed, size), 0)
        far_right = (_entry(far, right, hashed, size), 0)
        weight = item(weights, (column,))
        if adjoint:
            value = load(edge, (column, 0), 2)
            on_right = value * weight
            on_left = value - on_right
            accumulate(table, near_left, on_left * near_share)
            accumulate(table, near_right, on_right * near_share)
            accumulate(table, far_left, on_left * far_share)
            accumulate(table, far_right, on_right * far_share)
        else:
            on_left = load(table, near_left, 2) * near_share + load(table, far_left, 2) * far_share
            on_right = (
                load(table, near_right, 2) * near_share + load(table, far_right, 2) * far_share
            )
            store(edge, (column, 0), on_left + (on_right - on_left) * weight)
    if adjoint:
        edge[:] = 0


@inline
def _edge(
    table: Any, hashed: bool, plane: Any, term: int, columns: Any, edge: Any, adjoint: bool
) -> None:
    # Two copies of the loop, so that neither asks at every point whether the level is hashed.
    if hashed:
        _visit_edge(table, True, plane, term, columns, edge, adjoint)
    else:
        _visit_edge(table, False, plane, term, columns, edge, adjoint)


@kernel
def encode(table: Any, hashed: bool, planes: Any, rows: Any, columns: Any, features: Any) -> None:
    """Fill `features` (plane, row, 2 × column) from `table` (entry, 2)."""
    terms, weights = rows
    edges = np.empty((2, features.shape[2] // 2, 2), np.float32)
    lines = edges.reshape(2, -1)
    lower = 0
    for index in range(len(features)):
        plane = planes[0][index, 0], planes[0][index, 1], planes[1][index]
        for row in range(len(weights)):
            if row == 0 or terms[row, 0] != terms[row - 1, 0]:
                if row > 0 and terms[row, 0] == terms[row - 1, 1]:
                    lower = 1 - lower
                else:
                    _edge(table, hashed, plane, terms[row, 0], columns, edges[lower], False)
                _edge(table, hashed, plane, terms[row, 1], columns, edges[1 - lower], False)
            below, above, out = lines[lower], lines[1 - lower], features[index, row]
            weight = weights[row]
            for at in range(len(out)):
                out[at] = below[at] + (above[at] - below[at]) * weight


@kernel
def encode_adjoint(
    table: Any, hashed: bool, planes: Any, rows: Any, columns: Any, features: Any
) -> None:
    """Add to `table` (entry, 2) what `features` (plane, row, 2 × column) owe each entry."""
    terms, weights = rows
    edges = np.zeros((2, features.shape[2] // 2, 2), np.float32)
    lines = edges.reshape(2, -1)
    lower, last = 0, len(weights) - 1
    for index in range(len(features)):
        plane = planes[0][index, 0], planes[0][index, 1], planes[1][index]
        for row in range(len(weights)):
            below, above, values = lines[lower], lines[1 - lower], features[index, row]
            weight = weights[row]
            for at in range(len(values)):
                below[at] += values[at] - values[at] * weight
                above[at] += values[at] * weight
            if row == last or terms[row, 0] != terms[row + 1, 0]:
                _edge(table, hashed, plane, terms[row, 0], columns, edges[lower], True)
                if row < last and terms[row, 1] == terms[row + 1, 0]:
                    lower = 1 - lower
                else:
                    _edge(table, hashed, plane, terms[row, 1], columns, edges[1 - lower], True)
