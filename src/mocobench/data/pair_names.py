"""Which scans hold real motion, and which still scan goes with each, as public sets name them."""

import math
import re
from collections.abc import Iterable
from pathlib import Path

from mocobench.data.naming import without_extension
from mocobench.data.spreadsheet import read_cells
from mocobench.errors import UserError

RATINGS = "derivatives/scores.tsv"
# The part of a moving scan's name that differs, and what a still one has there, the best first.
_STILL_NAMES = {
    re.compile(r"_acq-headmotion\d+(?=_)"): ("_acq-standard",),
    re.compile(r"pmc(on|off)(_rec-[a-z]+|)_run-0?[23](?=_)"): (
        "pmcoff_rec-wore_run-01",
        "pmcoff_run-01",
        r"pmc\1\2_run-01",
    ),
}


def pairs_by_name(files: Iterable[str]) -> dict[str, str]:
    """For each file that MR-ART or ds004332 would call moving, its still one, or ''."""
    stems = {without_extension(file): file for file in files}
    return {
        file: next(filter(None, (stems.get(moving.sub(still, stem)) for still in stills)), "")
        for stem, file in stems.items()
        for moving, stills in _STILL_NAMES.items()
        if moving.search(stem)
    }


def read_ratings(folder: Path) -> dict[str, float | None]:
    """MR-ART's readers' scores, by the name of each file without its ending."""
    if not (path := folder / RATINGS).is_file():
        return {}
    ratings, rows = {}, read_cells(path)
    header = [cell.lower() for _, cells in rows[:1] for cell in cells]
    if not {"bids_name", "score"} <= set(header):
        raise UserError(f"{path} needs the columns bids_name and score. Mend it, or move it away.")
    for line, cells in rows[1:]:
        row = dict(zip(header, cells, strict=False))
        try:
            ratings[without_extension(row.get("bids_name", ""))] = parse_rating(
                row.get("score", "")
            )
        except UserError as error:
            raise UserError(f"{path}, line {line}: {error}") from None
    return ratings


def parse_rating(text: str) -> float | None:
    if text.lower() in ("", "n/a", "na", "nan"):
        return None
    try:
        if math.isfinite(rating := float(text.replace(",", "."))):
            return rating
    except ValueError:
        pass
    raise UserError(f"The rating '{text}' is no number. Give one, the lowest being the best.")
