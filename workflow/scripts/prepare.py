"""Prepare one still slice."""

from dataclasses import replace
from functools import cache
from pathlib import Path

from mocobench.data.catalog import Catalog
from mocobench.data.prepare import prepare_slices

load_catalog = cache(Catalog.load)


def run(output: Path, name: str, catalog: Path, folder: str | None) -> None:
    """Once a split's slices are used up they come round again, each time with other motion."""
    listing = load_catalog(catalog)
    if folder:  # It may have been renamed since.
        listing = replace(listing, folder=Path(folder))
    split, number = name.split("-")
    index, available = int(number), listing.available(split)
    ((_, still),) = prepare_slices(listing, split, [index % available if available else index])
    still.save(output)
