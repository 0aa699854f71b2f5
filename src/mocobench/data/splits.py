"""Seeded splits by subject, and the seeded order of each split's slices."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Literal

from mocobench.data.inventory import some
from mocobench.data.settings import SPLITS, Split
from mocobench.errors import UserError
from mocobench.seeds import digest


@dataclass(frozen=True)
class Division:
    """What a run wants of one source of scans."""

    use: Literal["both", "training", "testing"] = "both"
    folds: int = 1
    tests_all: bool = False
    """Whether every test subject gets a case, however few cases were asked for."""
    pairs: bool = False
    """Whether scans with real motion are wanted."""

    def shares(self, shares: Sequence[float]) -> Sequence[float]:
        training, validation, _ = shares
        by_use = {"both": shares, "training": (training or 1, validation, 0), "testing": (0, 0, 1)}
        return by_use[self.use]


def shuffled[T](items: Iterable[T], *seed: object) -> list[T]:
    """A seeded order in which adding an item moves no other past another."""
    return sorted(items, key=lambda item: digest(*seed, item))


def in_turns[T](queues: Iterable[Sequence[T]]) -> list[T]:
    """The first of each queue, then the second of each, and so on."""
    return [item for turn in zip_longest(*queues) for item in turn if item is not None]


def split_subjects(
    subjects: Mapping[str, Split | None], shares: Sequence[float], seed: int
) -> dict[str, Split]:
    """Give each subject that has no split yet to the one that is furthest below its share."""
    weights = dict(zip(SPLITS, shares, strict=True))
    splits = {subject: split for subject, split in subjects.items() if split}
    counts = Counter(splits.values())

    def need(split: Split) -> tuple[bool, float]:
        return counts[split] == 0, weights[split] / (counts[split] + 0.5)

    wanted = [split for split in SPLITS if weights[split]]
    for subject in shuffled(subjects.keys() - splits.keys(), "split", seed):
        splits[subject] = max(wanted, key=need)
        counts[splits[subject]] += 1
    if empty := [split for split in wanted if not counts[split]]:
        raise UserError(
            f"Too few subjects: {len(subjects)} ({some(sorted(subjects))}), which leaves none for "
            f"{' or '.join(empty)}. Each split needs its own. Add scans of more people, or name "
            "each file's subject and split in a manifest.csv."
        )
    return splits


def split_in_folds(
    subjects: Mapping[str, Split | None], shares: Sequence[float], seed: int, folds: int
) -> list[dict[str, Split]]:
    """The splits of each fold. A subject that has no split yet is tested in just one of them."""
    free = shuffled((subject for subject, split in subjects.items() if not split), "split", seed)
    if len(free) < folds:
        raise UserError(f"{len(free)} subjects are too few for {folds} folds. Set fewer folds.")
    others = Division("training").shares(shares)
    return [
        split_subjects(
            {**subjects, **dict.fromkeys(free[fold::folds], "test")}, others, seed + fold
        )
        for fold in range(folds)
    ]
