"""Make one case of real motion."""

from dataclasses import replace
from pathlib import Path

from mocobench.data.catalog import load_moved
from mocobench.tracks.real_pairs import real_case


def run(
    output: Path, name: str, catalog: Path, folder: str | None, fold: int, companions: list[str]
) -> None:
    listing = load_moved(catalog, folder)
    case = real_case(*listing.locate(name, fold), companions)
    replace(case, fold=listing.fold_of(name, case.subject)).save(output)
