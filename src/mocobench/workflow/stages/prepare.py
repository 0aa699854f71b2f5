"""Prepare one still slice."""

from functools import cache
from pathlib import Path

from mocobench.data.catalog import Catalog, Split
from mocobench.data.prepare import prepare_slices

load_catalog = cache(Catalog.load)


def run(output: Path, catalog: str, split: Split, index: int) -> None:
    """Once a split's slices are used up they come round again, each time with other motion."""
    listing = load_catalog(Path(catalog))
    available = listing.available(split)
    ((_, still),) = prepare_slices(listing, split, [index % available if available else index])
    still.save(output)
