"""The numbered pairs that every network of a run learns from."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mocobench.core.case import Case
from mocobench.data.slices import Slice
from mocobench.seeds import derive_seed
from mocobench.tracks.simulated.scenario import Scenario
from mocobench.tracks.simulated.simulate import simulate


@dataclass(frozen=True)
class TrainingPairs:
    still: Callable[[int], Slice]
    """The training slice of each index below `count`."""
    count: int
    motion: Scenario
    run_seed: int
    device: str = "cpu"

    @property
    def seed(self) -> int:
        return derive_seed(self.run_seed, "training")

    def __call__(self, number: int) -> Case:
        """Each pass over the slices has an order of its own, and new motion."""
        epoch, position = divmod(number, self.count)
        index = np.random.default_rng([self.seed, epoch]).permutation(self.count)[position]
        seed = derive_seed(self.seed, number)
        return simulate(self.still(int(index)), self.motion, seed, self.device)
