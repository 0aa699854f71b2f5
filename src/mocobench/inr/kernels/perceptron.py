"""A perceptron with one hidden layer and two outputs on the CPU, and Adam.

Features are (level, point, 2), with an even number of levels, at most 16. Points come in tiles
that fit the first-level cache. Each inner loop keeps four vectors of 64 floats in registers.
"""

from typing import Any

import numpy as np

from mocobench.kernels.simd import (
    accumulate,
    fold,
    full,
    inline,
    item,
    join,
    kernel,
    load,
    prefetch,
    repeat,
    store,
    where_greater,
)

TILE = 64
UNITS = 64
INPUTS = 32


@inline
def tanh(x: Any) -> Any:
    """A minimax rational fit on [-9, 9], as exact as float32 arithmetic allows."""
    x = where_greater(x, 9, 9, x)
    x = where_greater(-9, x, -9, x)
    u = x * x
    odd = (((1.341977722e-8 * u + 2.066123073e-5) * u + 3.498994155e-3) * u + 0.1338397866) * u + 1
    even = (((7.804711215e-7 * u + 3.291035222e-4) * u + 2.589019908e-2) * u + 0.4671730014) * u + 1
    return x * odd / even


@inline
def _activate(x: Any, bounded: bool) -> Any:
    return tanh(x) if bounded else where_greater(x, 0, x, 0)


@inline
def _hidden_layer(features: Any, weights: Any, start: int, unit: int, out: Any) -> None:
    """Fill `out` (point, unit) for one tile, before the activation."""
    for at in range(0, TILE, 4):
        point = start + at
        a = b = c = d = full(0, UNITS)
        for level in range(len(features)):
            prefetch(features, (level, point + TILE, 0))
            for feature in range(2):
                row = load(weights, (2 * level + feature, unit), UNITS)
                a += row * item(features, (level, point, feature))
                b += row * item(features, (level, point + 1, feature))
                c += row * item(features, (level, point + 2, feature))
                d += row * item(features, (level, point + 3, feature))
        store(out, (at, 0), a)
        store(out, (at + 1, 0), b)
        store(out, (at + 2, 0), c)
        store(out, (at + 3, 0), d)


@kernel
def forward(features: Any, weights: Any, bounded: bool, activations: Any, values: Any) -> None:
    """Fill `values` (point, 2), and `activations` with one (TILE, UNITS) block after another."""
    hidden, output = weights
    for start in range(0, len(values), TILE):
        values[start : start + TILE] = 0
        for unit in range(0, hidden.shape[1], UNITS):
            tile = activations[start // TILE, unit // UNITS]
            _hidden_layer(features, hidden, start, unit, tile)
            first, second = load(output, (0, unit), UNITS), load(output, (1, unit), UNITS)
            for at in range(TILE):
                active = _activate(load(tile, (at, 0), UNITS), bounded)
                store(tile, (at, 0), active)
                values[start + at, 0] += fold(active * first, 1)
                values[start + at, 1] += fold(active * second, 1)
        if bounded:
            for point in range(start, start + TILE, 8):
                store(values, (point, 0), tanh(load(values, (point, 0), 16)))


@inline
def _through_output(
    block: Any, slopes: Any, output: Any, unit: int, bounded: bool, tile: Any, gradient: Any
) -> None:
    """Add to the output weights' `gradient`, and fill `tile` with the hidden layer's."""
    first, second = load(output, (0, unit), UNITS), load(output, (1, unit), UNITS)
    for_first = for_second = full(0, UNITS)
    for at in range(TILE):
        active = load(block, (at, 0), UNITS)
        a, b = item(slopes, (at, 0)), item(slopes, (at, 1))
        for_first += active * a
        for_second += active * b
        slope = first * a + second * b
        slope = slope * (1 - active * active) if bounded else where_greater(active, 0, slope, 0)
        store(tile, (at, 0), slope)
    accumulate(gradient, (0, unit), for_first)
    accumulate(gradient, (1, unit), for_second)


@inline
def _to_hidden_weights(
    tile: Any, features: Any, start: int, unit: int, block: Any, gradient: Any
) -> None:
    for level in range(0, len(features), 2):
        a = b = c = d = full(0, UNITS)
        for at in range(TILE):
            # While this loop computes, fetch what the next tile will need.
            prefetch(block, (TILE + 4 * level, 8 * at))
            prefetch(features, (level + at % 2, start + TILE + at, 0))
            slope = load(tile, (at, 0), UNITS)
            a += slope * item(features, (level, start + at, 0))
            b += slope * item(features, (level, start + at, 1))
            c += slope * item(features, (level + 1, start + at, 0))
            d += slope * item(features, (level + 1, start + at, 1))
        accumulate(gradient, (2 * level, unit), a)
        accumulate(gradient, (2 * level + 1, unit), b)
        accumulate(gradient, (2 * level + 2, unit), c)
        accumulate(gradient, (2 * level + 3, unit), d)


@inline
def _two_points(tile: Any, at: int, unit: int) -> Any:
    first, second = item(tile, (0, at * UNITS + unit)), item(tile, (0, (at + 1) * UNITS + unit))
    return join(full(first, INPUTS), full(second, INPUTS))


@inline
def _to_inputs(tile: Any, transposed: Any, unit: int, gradient: Any) -> None:
    for at in range(0, TILE, 8):
        a = b = c = d = full(0, UNITS)
        for offset in range(UNITS):
            row = repeat(load(transposed, (0, (unit + offset) * INPUTS), INPUTS), UNITS)
            a += row * _two_points(tile, at, offset)
            b += row * _two_points(tile, at + 2, offset)
            c += row * _two_points(tile, at + 4, offset)
            d += row * _two_points(tile, at + 6, offset)
        accumulate(gradient, (at, 0), a)
        accumulate(gradient, (at + 2, 0), b)
        accumulate(gradient, (at + 4, 0), c)
        accumulate(gradient, (at + 6, 0), d)


@kernel
def backward(
    features: Any,
    weights: Any,
    bounded: bool,
    saved: Any,
    scratch: Any,
    slopes: Any,
    gradients: Any,
) -> None:
    """Replace `features` by their gradient, and add to the hidden and output `gradients`.

    `saved` is what `forward` filled, and `slopes` the gradient of its values. `weights` are the
    hidden ones as (unit, INPUTS), and the output ones. `scratch` is two tiles, of units and inputs.
    """
    (transposed, output), (activations, values), (tile, inputs) = weights, saved, scratch
    for start in range(0, len(slopes), TILE):
        inputs[:] = 0
        if bounded:
            for point in range(start, start + TILE, 8):
                value = load(values, (point, 0), 16)
                store(slopes, (point, 0), load(slopes, (point, 0), 16) * (1 - value * value))
        for unit in range(0, len(transposed), UNITS):
            block = activations[start // TILE, unit // UNITS]
            _through_output(block, slopes[start:], output, unit, bounded, tile, gradients[1])
            _to_hidden_weights(tile, features, start, unit, block, gradients[0])
            _to_inputs(tile, transposed, unit, inputs)
        for level in range(len(features)):
            for at in range(TILE):
                store(features, (level, start + at, 0), load(inputs, (at, 2 * level), 2))


@kernel
def adam(state: Any, gradient: Any, learning_rate: float, step: int) -> None:
    """One step of `torch.optim.Adam` on (parameters, mean, square), which clears `gradient`."""
    parameters, mean, square = state
    rate = np.float32(learning_rate / (1 - 0.9**step))
    unbias = np.float32((1 - 0.999**step) ** -0.5)
    for at in range(len(parameters)):
        slope = gradient[at]
        gradient[at] = 0
        new_mean = np.float32(0.9) * mean[at] + np.float32(0.1) * slope
        new_square = np.float32(0.999) * square[at] + np.float32(0.001) * slope * slope
        mean[at], square[at] = new_mean, new_square
        parameters[at] -= rate * new_mean / (np.sqrt(new_square) * unbias + np.float32(1e-8))
