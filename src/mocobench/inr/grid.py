"""The indexing rule of tiny-cuda-nn's hash grid, for points that form a regular grid.

Such points never move, so a corner's index and weight factor into one term per axis.
These small per-axis tables are all that the CPU and GPU kernels know of the rule.
"""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from mocobench.errors import UserError

BASE_RESOLUTION = 16
FEATURES = 2
MAX_LEVELS = 16
# From this resolution on, its square does not fit into 32 bits.
OVERFLOWING = 2**16
PRIMES = (1, 2654435761, 805459861)


class Axis(NamedTuple):
    terms: Tensor
    """int32 (level, position, 2): what the lower and the upper corner add to the index."""
    weights: Tensor
    """(level, position): the upper corner's share."""


@dataclass(frozen=True)
class HashGrid:
    """Tables of two features per entry, each level twice as fine as the last.

    A corner's entry is the sum of its axes' terms, or their exclusive or on a hashed level,
    modulo the level's size.
    """

    shape: tuple[int, ...]
    """(readout, phase) or (group, readout, phase). Each axis spans [-1, 1]."""
    levels: int
    log2_table_size: int
    hash_finest: bool = True
    """Before version 2.0, tiny-cuda-nn's stride overflowed on the finest levels, which it then
    indexed as if they were dense."""

    def __post_init__(self) -> None:
        if not 1 <= self.levels <= MAX_LEVELS:
            raise UserError(f"Set levels between 1 and {MAX_LEVELS}, not {self.levels}.")
        if not 4 <= self.log2_table_size <= 22:
            raise UserError(f"Set log2_table_size between 4 and 22, not {self.log2_table_size}.")

    @property
    def input_order(self) -> tuple[int, ...]:
        """The axes in the order that the released networks take them as coordinates."""
        return (1, 0) if len(self.shape) == 2 else (0, 1, 2)

    @property
    def resolutions(self) -> list[int]:
        return [BASE_RESOLUTION << level for level in range(self.levels)]

    @property
    def sizes(self) -> list[int]:
        """Entries per level, each a power of two."""
        return [min(r ** len(self.shape), 2**self.log2_table_size) for r in self.resolutions]

    @property
    def hashed(self) -> list[bool]:
        size = 2**self.log2_table_size
        return [
            r ** len(self.shape) > size and (self.hash_finest or not OVERFLOWING <= r <= size)
            for r in self.resolutions
        ]

    def axes(self) -> list[Axis]:
        """The plane, row and column tables. An image is one plane that adds nothing."""
        axes = [self._axis(axis) for axis in range(len(self.shape))]
        flat = Axis(torch.zeros(self.levels, 1, 2, dtype=torch.int32), torch.zeros(self.levels, 1))
        return [flat, *axes][-3:]

    def _axis(self, axis: int) -> Axis:
        rank = self.input_order.index(axis)
        resolutions = torch.tensor(self.resolutions)
        positions = (resolutions[:, None] - 1) * torch.linspace(-1, 1, self.shape[axis]) + 0.5
        cells = positions.floor()
        corners = cells.long()[..., None] + torch.arange(2)
        strides = torch.where(torch.tensor(self.hashed), PRIMES[rank], resolutions**rank)
        terms = corners * strides[:, None, None] % torch.tensor(self.sizes)[:, None, None]
        return Axis(terms.int(), positions - cells)
