"""The CPU back end."""

import math
from collections.abc import Callable, Iterator
from itertools import accumulate, pairwise

import numpy as np
import torch
from torch import Tensor

from mocobench.inr.grid import FEATURES
from mocobench.inr.kernels import hash_grid, perceptron
from mocobench.inr.kernels.hash_grid import CHUNK, PLANES
from mocobench.inr.kernels.perceptron import INPUTS, TILE, UNITS
from mocobench.inr.network import OUTPUTS, Architecture


def _zeros(*shape: int) -> np.ndarray:
    """Floats that start on a cache line. NumPy, unlike PyTorch, asks for huge pages."""
    memory = np.zeros(math.prod(shape) + 16, np.float32)
    start = -memory.ctypes.data % 64 // 4
    return memory[start : start + math.prod(shape)].reshape(shape)


class NumbaNetwork:
    """Works level by level: gradient, Adam step and new features while the table is in cache.

    Points are kept in slabs of eight planes, and within a slab the planes vary fastest.
    """

    def __init__(self, architecture: Architecture, parameters: Tensor, learning_rate: float):
        self.architecture, self.learning_rate, self.steps = architecture, learning_rate, 0
        grid, width = architecture.grid, architecture.width
        self.pixels, points = math.prod(grid.shape[-2:]), math.prod(grid.shape)
        self.slabs = list(pairwise([*range(0, points, PLANES * self.pixels), points]))
        planes, *axes = [(axis.terms.numpy(), axis.weights.numpy()) for axis in grid.axes()]
        self.planes = planes if len(grid.shape) == 3 else tuple(part[:, :0] for part in planes)
        self.hashed = grid.hashed
        self.corners = [
            hash_grid.sort_corners(size, hashed, *((terms[n], shares[n]) for terms, shares in axes))
            for n, (size, hashed) in enumerate(zip(grid.sizes, grid.hashed, strict=True))
        ]
        self.bounds = list(pairwise(accumulate((FEATURES * n for n in grid.sizes), initial=0)))

        self.parameters, self.mean, self.square = (_zeros(len(parameters)) for _ in range(3))
        self.parameters[:] = parameters.numpy()
        self.table_gradient = _zeros(FEATURES * max(grid.sizes))

        levels, tiles = grid.levels + grid.levels % 2, math.ceil(points / TILE)
        # An odd number of cache lines between levels keeps them from evicting each other.
        self.features = _zeros(levels, (tiles + 1) * TILE + 8, FEATURES)
        self.activations = _zeros(tiles, width // UNITS, TILE, UNITS)
        self.values, self.slopes = _zeros(tiles * TILE, OUTPUTS), _zeros(tiles * TILE, OUTPUTS)
        self.on_grid = torch.empty(*grid.shape, OUTPUTS)
        self.hidden, self.transposed = _zeros(FEATURES * levels, width), _zeros(width, INPUTS)
        self.output = self.parameters[-OUTPUTS * width :].reshape(OUTPUTS, width)
        self.gradients = _zeros(*self.hidden.shape), _zeros(OUTPUTS, width)
        self.scratch = _zeros(TILE, UNITS), _zeros(TILE, INPUTS)
        self.mixed = _zeros(CHUNK, FEATURES * PLANES)
        for level, (start, stop) in enumerate(self.bounds):
            self._apply(hash_grid.encode, self.parameters[start:stop], level)

    def forward(self) -> Tensor:
        hidden = self.architecture.split(torch.from_numpy(self.parameters))[1].numpy()
        self.hidden[: len(hidden)] = hidden
        self.transposed[:, : len(hidden)] = hidden.T
        weights, bounded = (self.hidden, self.output), self.architecture.bounded
        perceptron.forward(self.features, weights, bounded, self.activations, self.values)
        for ours, theirs in self._matching_slabs(self.values, self.on_grid):
            theirs[:] = ours
        return self.on_grid.detach()

    def update(self, gradient: Tensor) -> None:
        self.steps += 1
        for ours, theirs in self._matching_slabs(self.slopes, gradient.contiguous()):
            ours[:] = theirs
        saved, weights = (self.activations, self.values), (self.transposed, self.output)
        bounded = self.architecture.bounded
        perceptron.backward(
            self.features, weights, bounded, saved, self.scratch, self.slopes, self.gradients
        )
        tables_end, output_start = self.bounds[-1][1], len(self.parameters) - self.output.size
        self._adam(tables_end, output_start, self.gradients[0])
        self._adam(output_start, len(self.parameters), self.gradients[1])
        for level, (start, stop) in enumerate(self.bounds):
            self._apply(hash_grid.encode_adjoint, self.table_gradient[: stop - start], level)
            self._adam(start, stop, self.table_gradient)
            self._apply(hash_grid.encode, self.parameters[start:stop], level)

    def _adam(self, start: int, stop: int, gradient: np.ndarray) -> None:
        state = self.parameters[start:stop], self.mean[start:stop], self.square[start:stop]
        perceptron.adam(state, gradient.reshape(-1), float(self.learning_rate), self.steps)

    def _apply(self, kernel: Callable[..., None], table: np.ndarray, level: int) -> None:
        table, hashed, corners = (
            table.reshape(-1, FEATURES),
            self.hashed[level],
            self.corners[level],
        )
        for slab, (start, stop) in enumerate(self.slabs):
            planes = tuple(part[level, slab * PLANES :][:PLANES] for part in self.planes)
            features = self.features[level, start:stop].reshape(self.pixels, -1)
            kernel(table, hashed, planes, corners, self.mixed, features)

    def _matching_slabs(self, ours: np.ndarray, on_grid: Tensor) -> Iterator[list[np.ndarray]]:
        """Views (plane, pixel) of each slab in both orders, a point's two values as one."""
        first, second = (part.reshape(-1).view(np.uint64) for part in (ours, on_grid.numpy()))
        for start, stop in self.slabs:
            yield [
                first[start:stop].reshape(self.pixels, -1).T,
                second[start:stop].reshape(-1, self.pixels),
            ]
