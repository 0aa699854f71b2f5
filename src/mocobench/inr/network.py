"""What a coordinate network is, whichever back end runs it."""

from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor

from mocobench.inr.grid import FEATURES, HashGrid

OUTPUTS = 2


@dataclass(frozen=True)
class Architecture:
    """A hash grid, one hidden layer and two outputs, with no biases."""

    grid: HashGrid
    width: int
    """Hidden units, a multiple of 64."""
    bounded: bool
    """Whether tanh follows both layers. If not, ReLU follows the first."""

    def initial_parameters(self) -> Tensor:
        """All parameters in one vector, drawn on the CPU so that every device starts alike."""
        inputs = FEATURES * self.grid.levels
        parameters = torch.empty(sum(self._lengths()))
        tables, hidden, output = self.split(parameters)
        tables.uniform_(-1e-4, 1e-4)
        # Xavier's bounds. tiny-cuda-nn pads its last layer to 16 outputs, and counts them all.
        for weights, fans in ((hidden, inputs + self.width), (output, self.width + 16)):
            weights.uniform_(-((6 / fans) ** 0.5), (6 / fans) ** 0.5)
        return parameters

    def split(self, parameters: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Views: all tables (entry, 2), hidden weights (input, unit), output weights (2, unit)."""
        tables, hidden, output = parameters.split(self._lengths())
        return tables.view(-1, FEATURES), hidden.view(-1, self.width), output.view(-1, self.width)

    def _lengths(self) -> list[int]:
        inputs = FEATURES * self.grid.levels
        return [FEATURES * sum(self.grid.sizes), inputs * self.width, OUTPUTS * self.width]


class Network(Protocol):
    """A network that owns its optimiser, so that a back end can fuse the two."""

    def forward(self) -> Tensor:
        """(*shape, 2): the output at every point, valid until the next call."""

    def update(self, gradient: Tensor) -> None:
        """Take one Adam step, given the loss's gradient for the last output."""


def image_architecture(
    shape: tuple[int, ...], levels: int, log2_table_size: int, hash_finest: bool = True
) -> Architecture:
    """(readout, phase) → the image's real and imaginary part."""
    return Architecture(
        HashGrid(shape, levels, log2_table_size, hash_finest), width=256, bounded=False
    )


def motion_architecture(
    shape: tuple[int, ...], levels: int, log2_table_size: int, hash_finest: bool = True
) -> Architecture:
    """(group, readout, phase) → a displacement along phase and readout, in half fields of view."""
    return Architecture(
        HashGrid(shape, levels, log2_table_size, hash_finest), width=64, bounded=True
    )
