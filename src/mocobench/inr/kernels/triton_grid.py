"""A hash grid and its perceptron on a GPU, fused. Each program takes a block of points.

`levels` is (3, level): each table's first entry, its size and whether it is hashed. `terms`
(position, 2, level) and `shares` (position, level) are the plane, row and column tables of
`networks.implicit.grid`, one after the other.
"""

import triton
import triton.language as tl

POINTS = tl.constexpr(64)
INPUTS = tl.constexpr(32)
UNITS = tl.constexpr(64)

# Triton reads annotations as types of its own, so only compile-time arguments carry one.
# mypy: allow-untyped-defs, allow-incomplete-defs

_LENGTHS = ["planes", "rows", "columns"]


@triton.jit
def _tanh(x):
    decay = tl.exp(-2 * tl.abs(x))
    # Near zero the quotient cancels, and the networks start there.
    series = x * (1 + x * x * (x * x * (2 / 15) - 1 / 3))
    return tl.where(tl.abs(x) < 0.1, series, tl.where(x < 0, decay - 1, 1 - decay) / (1 + decay))


@triton.jit
def _side(terms, shares, position, level, UPPER: tl.constexpr, LEVELS: tl.constexpr):
    """One axis's index term and weight, for the lower or the upper corner."""
    share = tl.load(shares + position * LEVELS + level)
    return tl.load(terms + (2 * position + UPPER) * LEVELS + level), share if UPPER else 1 - share


@triton.jit
def _corner(
    levels, terms, shares, planes, rows, columns, point, CORNER: tl.constexpr, LEVELS: tl.constexpr
):
    """(point, input): where in the tables one corner's features lie, and their weight."""
    inputs = tl.arange(0, INPUTS)[None, :]
    level = tl.minimum(inputs // 2, LEVELS - 1)
    point = tl.minimum(point, planes * rows * columns - 1)[:, None]
    plane, row, column = point // (rows * columns), point // columns % rows, point % columns
    a, a_share = _side(terms, shares, plane, level, CORNER % 2, LEVELS)
    b, b_share = _side(terms, shares, planes + row, level, CORNER // 2 % 2, LEVELS)
    c, c_share = _side(terms, shares, planes + rows + column, level, CORNER // 4, LEVELS)
    start, size = tl.load(levels + level), tl.load(levels + LEVELS + level)
    hashed = tl.load(levels + 2 * LEVELS + level) != 0
    entry = start + (tl.where(hashed, a ^ b ^ c, a + b + c) & (size - 1))
    return 2 * entry + inputs % 2, tl.where(inputs < 2 * LEVELS, a_share * b_share * c_share, 0.0)


@triton.jit
def _hidden_layer(
    x, hidden, unit, LEVELS: tl.constexpr, WIDTH: tl.constexpr, BOUNDED: tl.constexpr
):
    """The (input, unit) weights of some units, and their (point, unit) activations."""
    inputs = tl.arange(0, INPUTS)[:, None]
    weights = tl.load(hidden + inputs * WIDTH + unit[None, :], inputs < 2 * LEVELS, 0.0)
    total = tl.dot(x, weights, input_precision="ieee")
    return weights, _tanh(total) if BOUNDED else tl.maximum(total, 0.0)


@triton.jit
def _feature_offsets(point):
    return point.to(tl.int64)[:, None] * INPUTS + tl.arange(0, INPUTS)[None, :]


@triton.jit(do_not_specialize=_LENGTHS)
def forward(
    tables, hidden, output, features, values,
    levels, terms, shares, planes, rows, columns,
    LEVELS: tl.constexpr, WIDTH: tl.constexpr, BOUNDED: tl.constexpr,
):  # fmt: skip
    """Fill `features` (point, INPUTS) and `values` (point, 2)."""
    point = tl.program_id(0) * POINTS + tl.arange(0, POINTS)
    x = tl.zeros((POINTS, INPUTS), tl.float32)
    for corner in tl.static_range(8):
        at, weight = _corner(levels, terms, shares, planes, rows, columns, point, corner, LEVELS)
        x += tl.load(tables + at, weight != 0, 0.0) * weight
    tl.store(features + _feature_offsets(point), x)

    first, second = tl.zeros((POINTS,), tl.float32), tl.zeros((POINTS,), tl.float32)
    for start in range(0, WIDTH, UNITS):
        unit = start + tl.arange(0, UNITS)
        _, active = _hidden_layer(x, hidden, unit, LEVELS, WIDTH, BOUNDED)
        first += tl.sum(active * tl.load(output + unit)[None, :], axis=1)
        second += tl.sum(active * tl.load(output + WIDTH + unit)[None, :], axis=1)
    if BOUNDED:
        first, second = _tanh(first), _tanh(second)
    inside = point < planes * rows * columns
    tl.store(values + 2 * point, first, inside)
    tl.store(values + 2 * point + 1, second, inside)


@triton.jit(do_not_specialize=_LENGTHS)
def backward(
    hidden, output, features, values, slopes, for_tables, for_hidden, for_output,
    levels, terms, shares, planes, rows, columns,
    LEVELS: tl.constexpr, WIDTH: tl.constexpr, BOUNDED: tl.constexpr,
):  # fmt: skip
    """Add to the parameters' gradients, given the gradient `slopes` (point, 2) of `values`."""
    point = tl.program_id(0) * POINTS + tl.arange(0, POINTS)
    inside = point < planes * rows * columns
    first = tl.load(slopes + 2 * point, inside, 0.0)[:, None]
    second = tl.load(slopes + 2 * point + 1, inside, 0.0)[:, None]
    if BOUNDED:
        first_value = tl.load(values + 2 * point, inside, 0.0)[:, None]
        second_value = tl.load(values + 2 * point + 1, inside, 0.0)[:, None]
        first *= 1 - first_value * first_value
        second *= 1 - second_value * second_value

    x = tl.load(features + _feature_offsets(point))
    for_x = tl.zeros((POINTS, INPUTS), tl.float32)
    inputs = tl.arange(0, INPUTS)[:, None]
    for start in range(0, WIDTH, UNITS):
        unit = start + tl.arange(0, UNITS)
        weights, active = _hidden_layer(x, hidden, unit, LEVELS, WIDTH, BOUNDED)
        tl.atomic_add(for_output + unit, tl.sum(active * first, axis=0), sem="relaxed")
        tl.atomic_add(for_output + WIDTH + unit, tl.sum(active * second, axis=0), sem="relaxed")
        slope = first * tl.load(output + unit)[None, :]
        slope += second * tl.load(output + WIDTH + unit)[None, :]
        slope = slope * (1 - active * active) if BOUNDED else tl.where(active > 0, slope, 0.0)
        tl.atomic_add(
            for_hidden + inputs * WIDTH + unit[None, :],
            tl.dot(tl.trans(x), slope, input_precision="ieee"),
            inputs < 2 * LEVELS,
            sem="relaxed",
        )
        for_x += tl.dot(slope, tl.trans(weights), input_precision="ieee")

    for corner in tl.static_range(8):
        at, weight = _corner(levels, terms, shares, planes, rows, columns, point, corner, LEVELS)
        tl.atomic_add(for_tables + at, for_x * weight, weight != 0, sem="relaxed")
