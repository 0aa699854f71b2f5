"""Weights that a run takes from elsewhere, and whether they have seen the people that it tests."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from mocobench.data.catalog import Catalog
from mocobench.errors import UserError
from mocobench.plugins.weights import read_weights
from mocobench.runs.lending import lend
from mocobench.runs.stored import StoredRun
from mocobench.seeds import digest


def borrowed_weights(
    run: StoredRun, row: str, scenario: str, method: Path, tested: Catalog
) -> dict[str, Any]:
    """The run's weights, with all the `people` that shaped them."""
    record = read_weights(run.model_path(row, scenario))
    people, marks = _people_in_training(run) if run.entry(row).lender is None else (set(), set())
    people.update(record.get("people", ()))
    refuse_seen_people(people | marks, tested, run.folder)
    lend(run, row, scenario, path=method)
    return record | {"people": sorted(people)}


def refuse_seen_people(seen: Iterable[str], tested: Catalog, source: Path) -> None:
    if tested.marks_of("test").intersection(seen):
        raise UserError(
            f"The network from {source} may have learnt from people who are tested here. Test on "
            "other people, or on its own data with the seed and the split of its training."
        )


def _people_in_training(run: StoredRun) -> tuple[set[str], set[str]]:
    """With their marks. A run that has no catalog may have trained on any scan that it lists."""
    if (listing := run.training_catalog) and listing.exists():
        catalog = Catalog.load(listing).for_fold(0)
        return catalog.people_in("train", "validation"), catalog.marks_of("train", "validation")
    data = run.record.training_data or run.record.data
    return set(map(digest, data.checksums.values())), set()
