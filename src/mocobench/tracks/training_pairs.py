"""The numbered pairs that every network of a run learns from."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from mocobench.core.case import Case
from mocobench.core.scan import Scan
from mocobench.data.slices import Slice
from mocobench.errors import UserError
from mocobench.physics.fourier import resize_centred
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
    purpose: str = "training"
    companions: Collection[str] = ()
    is_unpaired: bool = False
    """Scans then come from one half of the examples, and references from the other."""
    detect: Callable[[Scan], Tensor | None] | None = None

    @property
    def seed(self) -> int:
        # The detector has learnt from the usual pairs, and would do too well on them.
        return derive_seed(self.run_seed, self.purpose + " after detection" * bool(self.detect))

    def __call__(self, number: int) -> Case:
        if self.is_unpaired:
            pair = self._unpaired(number)
        else:
            pair = self._from(np.arange(self.count), number, self.motion)
        return replace(pair, given_mask=self.detect(pair.scan) if self.detect else pair.mask)

    def _unpaired(self, number: int) -> Case:
        if self.count < 2:
            raise UserError(
                "Unpaired training needs two slices or more. Add scans, or raise n_train."
            )
        halves = np.array_split(np.random.default_rng(self.seed).permutation(self.count), 2)
        moved = self._from(halves[0], number, self.motion)
        still = self._from(halves[1], number, self.motion.at_rest(), "still").reference
        return replace(
            moved, reference=resize_centred(still, moved.scan.shape), motion=None, labels={}
        )

    def _from(self, indices: np.ndarray, number: int, motion: Scenario, *side: str) -> Case:
        """Each pass over the examples has an order of its own, and new motion for slices."""
        epoch, position = divmod(number, len(indices))
        seed = derive_seed(self.seed, *side) if side else self.seed
        index = np.random.default_rng([seed, epoch]).permutation(indices)[position]
        if isinstance(example := self.example(int(index)), Case):
            return self._to_learn_from(example)
        return simulate(example, motion, derive_seed(seed, number), self.device, self.companions)

    def _to_learn_from(self, pair: Case) -> Case:
        """What only one scan shows, such as a face, is not a network's to add or take away."""
        scan = pair.scan.to(self.device)
        labels = {name: flags.to(self.device, copy=True) for name, flags in pair.labels.items()}
        is_shared = labels["head"] | labels["background"]
        reference = torch.where(is_shared, pair.reference.to(self.device), scan.image().abs())
        return replace(pair, scan=scan, reference=reference, labels=labels)
