"""The CPU back end."""

import math
from itertools import accumulate, pairwise

import numpy as np
import torch
from torch import Tensor

from mocobench.kernels import encoding, perceptron
from mocobench.kernels.perceptron import INPUTS, TILE, UNITS
from mocobench.networks.implicit.grid import FEATURES
from mocobench.networks.implicit.network import OUTPUTS, Architecture


def _zeros(*shape: int) -> np.ndarray:
    """Floats that start on a cache line. NumPy, unlike PyTorch, asks for huge pages."""
    memory = np.zeros(math.prod(shape) + 16, np.float32)
    start = -memory.ctypes.data % 64 // 4
    return memory[start : start + math.prod(shape)].reshape(shape)


class NumbaNetwork:
    """Works level by level: gradient, Adam step and new features while the table is in cache."""

    def __init__(self, architecture: Architecture, parameters: Tensor, learning_rate: float):
        self.architecture, self.learning_rate, self.steps = architecture, learning_rate, 0
        grid, width = architecture.grid, architecture.width
        self.points = math.prod(grid.shape)
        self.hashed = grid.hashed
        self.axes = [(axis.terms.numpy(), axis.weights.numpy()) for axis in grid.axes()]
        self.bounds = list(pairwise(accumulate((FEATURES * n for n in grid.sizes), initial=0)))

        self.parameters, self.mean, self.square = (_zeros(len(parameters)) for _ in range(3))
        self.parameters[:] = parameters.numpy()
        self.table_gradient = _zeros(FEATURES * max(grid.sizes))

        levels = grid.levels + grid.levels % 2
        padded = math.ceil(self.points / TILE) * TILE
        # An odd number of cache lines between levels keeps them from evicting each other.
        self.features = _zeros(levels, padded + TILE + 8, FEATURES)
        self.values, self.slopes = _zeros(padded, OUTPUTS), _zeros(padded, OUTPUTS)
        self.hidden, self.transposed = _zeros(FEATURES * levels, width), _zeros(width, INPUTS)
        self.output = self.parameters[-OUTPUTS * width :].reshape(OUTPUTS, width)
        self.gradients = _zeros(*self.hidden.shape), _zeros(OUTPUTS, width)
        self.scratch = _zeros(TILE, UNITS), _zeros(TILE, INPUTS)
        for level, (start, stop) in enumerate(self.bounds):
            encoding.encode(self.parameters[start:stop].reshape(-1, FEATURES), *self._level(level))

    def forward(self) -> Tensor:
        hidden = self.architecture.split(torch.from_numpy(self.parameters))[1].numpy()
        self.hidden[: len(hidden)] = hidden
        self.transposed[:, : len(hidden)] = hidden.T
        bounded, tile = self.architecture.bounded, self.scratch[0]
        perceptron.forward(self.features, self.hidden, self.output, bounded, tile, self.values)
        return self._on_grid(self.values)

    def update(self, gradient: Tensor) -> None:
        self.steps += 1
        bounded, slopes = self.architecture.bounded, self._on_grid(self.slopes)
        if bounded:
            torch.square(self._on_grid(self.values), out=slopes)
            torch.addcmul(gradient, gradient, slopes, value=-1, out=slopes)
        else:
            slopes.copy_(gradient)
        weights = self.hidden, self.transposed, self.output
        perceptron.backward(
            self.features, weights, bounded, self.scratch, self.slopes, self.gradients
        )
        tables_end, output_start = self.bounds[-1][1], len(self.parameters) - self.output.size
        self._adam(tables_end, output_start, self.gradients[0])
        self._adam(output_start, len(self.parameters), self.gradients[1])
        for level, (start, stop) in enumerate(self.bounds):
            arguments = self._level(level)
            table_gradient = self.table_gradient[: stop - start].reshape(-1, FEATURES)
            encoding.encode_adjoint(table_gradient, *arguments)
            self._adam(start, stop, table_gradient)
            encoding.encode(self.parameters[start:stop].reshape(-1, FEATURES), *arguments)

    def _adam(self, start: int, stop: int, gradient: np.ndarray) -> None:
        state = self.parameters[start:stop], self.mean[start:stop], self.square[start:stop]
        perceptron.adam(state, gradient.reshape(-1), float(self.learning_rate), self.steps)

    def _level(self, level: int) -> tuple[object, ...]:
        planes, rows, columns = ((terms[level], weights[level]) for terms, weights in self.axes)
        features = self.features[level, : self.points].reshape(len(planes[1]), len(rows[1]), -1)
        return self.hashed[level], planes, rows, columns, features

    def _on_grid(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array[: self.points]).view(*self.architecture.grid.shape, OUTPUTS)
