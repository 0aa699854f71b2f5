"""Prepare one still slice."""

from dataclasses import replace
from functools import cache
from pathlib import Path

from mocobench.data.catalog import Catalog
from mocobench.data.prepare import prepare_in_turn

load_catalog = cache(Catalog.load)


def run(output: Path, name: str, catalog: Path, folder: str | None) -> None:
    listing = load_catalog(catalog)
    if folder:  # It may have been renamed since.
        listing = replace(listing, folder=Path(folder))
    split, number = name.split("-")
    prepare_in_turn(listing, split, int(number)).save(output)
