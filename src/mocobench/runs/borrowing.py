"""Weights that a run takes from elsewhere, and whether they have seen the people that it tests."""

from pathlib import Path
from typing import Any

from mocobench.data.catalog import Catalog
from mocobench.errors import UserError
from mocobench.plugins.weights import read_weights
from mocobench.runs.lending import lend
from mocobench.runs.stored import StoredRun
from mocobench.seeds import digest


def borrowed_weights(run: StoredRun, row: str, scenario: str, method: Path) -> dict[str, Any]:
    """The run's weights, with marks of all the `people` that shaped them."""
    lend(run, row, scenario, path=method)
    record = read_weights(run.model_path(row, scenario))
    people = set(record.get("people", ()))
    if run.entry(row).lender is None:
        people |= _people_in_training(run)
    return record | {"people": sorted(people)}


def refuse_seen_people(record: dict[str, Any], tested: Catalog, source: Path) -> None:
    if tested.marks_of("test").intersection(record.get("people", ())):
        raise UserError(
            f"The network from {source} may have learnt from people who are tested here. Test on "
            "other people, or on its own data with the seed and the split of its training."
        )


def _people_in_training(run: StoredRun) -> set[str]:
    """A run that has no catalog may have trained on any scan that it lists."""
    if (listing := run.training_catalog) and listing.exists():
        return Catalog.load(listing).for_fold(0).marks_of("train", "validation")
    data = run.record.training_data or run.record.data
    return {digest(checksum) for checksum in data.checksums.values()}
