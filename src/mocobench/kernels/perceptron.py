"""A perceptron with one hidden layer and two outputs on the CPU, and Adam.

Features are (level, point, 2), with an even number of levels, at most 16. Points come in tiles
that fit the first-level cache, and the hidden layer is recomputed rather than stored. Each inner
loop keeps four vectors of 64 hidden units in registers.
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
    prefetch,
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
def _hidden_layer(
    features: Any, weights: Any, start: int, unit: int, bounded: bool, out: Any
) -> None:
    """Fill `out` (point, unit) with the activations of one tile."""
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
    for at in range(TILE):
        store(out, (at, 0), _activate(load(out, (at, 0), UNITS), bounded))


@kernel
def forward(features: Any, hidden: Any, output: Any, bounded: bool, tile: Any, values: Any) -> None:
    """Fill `values` (point, 2). `tile` (TILE, UNITS) is scratch."""
    for start in range(0, len(values), TILE):
        values[start : start + TILE] = 0
        for unit in range(0, hidden.shape[1], UNITS):
            _hidden_layer(features, hidden, start, unit, bounded, tile)
            first, second = load(output, (0, unit), UNITS), load(output, (1, unit), UNITS)
            for at in range(TILE):
                active = load(tile, (at, 0), UNITS)
                values[start + at, 0] += fold(active * first, 1)
                values[start + at, 1] += fold(active * second, 1)
        if bounded:
            for point in range(start, start + TILE, 8):
                store(values, (point, 0), tanh(load(values, (point, 0), 16)))


@inline
def _through_output(
    tile: Any, slopes: Any, start: int, output: Any, unit: int, bounded: bool, gradient: Any
) -> None:
    """Add to the output weights' `gradient`, and turn activations into their inputs' gradients."""
    first, second = load(output, (0, unit), UNITS), load(output, (1, unit), UNITS)
    for_first = for_second = full(0, UNITS)
    for at in range(TILE):
        active = load(tile, (at, 0), UNITS)
        a, b = item(slopes, (start + at, 0)), item(slopes, (start + at, 1))
        for_first += active * a
        for_second += active * b
        slope = first * a + second * b
        slope = slope * (1 - active * active) if bounded else where_greater(active, 0, slope, 0)
        store(tile, (at, 0), slope)
    accumulate(gradient, (0, unit), for_first)
    accumulate(gradient, (1, unit), for_second)


@inline
def _to_hidden_weights(tile: Any, features: Any, start: int, unit: int, gradient: Any) -> None:
    for level in range(0, len(features), 2):
        a = b = c = d = full(0, UNITS)
        for at in range(TILE):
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
def _to_inputs(tile: Any, transposed: Any, unit: int, gradient: Any) -> None:
    for at in range(0, TILE, 4):
        a = b = c = d = full(0, INPUTS)
        for offset in range(UNITS):
            row = load(transposed, (unit + offset, 0), INPUTS)
            a += row * item(tile, (at, offset))
            b += row * item(tile, (at + 1, offset))
            c += row * item(tile, (at + 2, offset))
            d += row * item(tile, (at + 3, offset))
        accumulate(gradient, (at, 0), a)
        accumulate(gradient, (at + 1, 0), b)
        accumulate(gradient, (at + 2, 0), c)
        accumulate(gradient, (at + 3, 0), d)


@kernel
def backward(
    features: Any, weights: Any, bounded: bool, scratch: Any, slopes: Any, gradients: Any
) -> None:
    """Replace `features` by their gradient, and add to the hidden and output `gradients`.

    `slopes` (point, 2) is the gradient of the output layer before any tanh. `weights` are the
    hidden ones, their (unit, INPUTS) transpose and the output ones. `scratch` is (TILE, UNITS)
    and (TILE, INPUTS).
    """
    (hidden, transposed, output), (tile, inputs) = weights, scratch
    for start in range(0, len(slopes), TILE):
        inputs[:] = 0
        for unit in range(0, hidden.shape[1], UNITS):
            _hidden_layer(features, hidden, start, unit, bounded, tile)
            _through_output(tile, slopes, start, output, unit, bounded, gradients[1])
            _to_hidden_weights(tile, features, start, unit, gradients[0])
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
