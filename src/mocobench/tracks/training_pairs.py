"""The numbered pairs that every network of a run learns from."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import torch

from mocobench.core.case import Case
from mocobench.data.slices import Slice
from mocobench.seeds import derive_seed
from mocobench.tracks.simulated.scenario import Scenario
from mocobench.tracks.simulated.simulate import simulate


@dataclass(frozen=True)
class TrainingPairs:
    example: Callable[[int], Slice | Case]
    """For each index below `count`, a still slice to move, or a real pair."""
    count: int
    motion: Scenario
    run_seed: int
    device: str = "cpu"

    @property
    def seed(self) -> int:
        return derive_seed(self.run_seed, "training")

    def __call__(self, number: int) -> Case:
        """Each pass over the examples has an order of its own, and new motion for slices."""
        epoch, position = divmod(number, self.count)
        index = np.random.default_rng([self.seed, epoch]).permutation(self.count)[position]
        if isinstance(example := self.example(int(index)), Case):
            return self._to_learn_from(example)
        return simulate(example, self.motion, derive_seed(self.seed, number), self.device)

    def _to_learn_from(self, pair: Case) -> Case:
        """What only one scan shows, such as a face, is not a network's to add or take away."""
        scan = pair.scan.to(self.device)
        labels = {name: flags.to(self.device, copy=True) for name, flags in pair.labels.items()}
        is_shared = labels["head"] | labels["background"]
        reference = torch.where(is_shared, pair.reference.to(self.device), scan.image().abs())
        return replace(pair, scan=scan, reference=reference, labels=labels)
