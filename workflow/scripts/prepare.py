"""Prepare one still slice."""

from dataclasses import replace
from pathlib import Path

from mocobench.data.catalog import load_moved
from mocobench.data.prepare import prepare_in_turn


def run(
    output: Path, name: str, catalog: Path, folder: str | None, fold: int, companions: list[str]
) -> None:
    listing = load_moved(catalog, folder)
    still = prepare_in_turn(*listing.locate(name, fold), companions)
    replace(still, fold=listing.fold_of(name, still.subject)).save(output)
