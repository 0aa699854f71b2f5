"""The CSV file in which a user says who and what each scan shows, and how to use it."""

import re
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path, PureWindowsPath
from unicodedata import normalize

from mocobench.data.formats.volume import MAX_SLICES
from mocobench.data.naming import contrast_name, is_no_label
from mocobench.data.pair_names import parse_rating
from mocobench.data.settings import SPLITS, Split
from mocobench.data.spreadsheet import read_cells
from mocobench.errors import UserError, unknown

COLUMNS = ("file", "subject", "split", "slices", "contrast", "lesion_mask", "reference", "rating")
_SPLIT_NAMES: dict[str, Split] = {name: name for name in SPLITS}
_SPLIT_NAMES |= {"training": "train", "val": "validation", "valid": "validation", "testing": "test"}


@dataclass(frozen=True)
class Row:
    """One scan's row. A column that the manifest lacks is empty."""

    file: str = ""
    subject: str = ""
    split: Split | None = None
    slices: tuple[int, ...] = ()
    contrast: str = ""
    line: int = 0
    lesion_mask: str = ""
    reference: str = ""
    """The still scan of the same person, if this one holds real motion."""
    rating: float | None = None


def read_manifest(path: Path) -> tuple[list[Row], list[str]]:
    """The rows, and the names of the user's own columns, which are ignored."""
    table = read_cells(path)
    if len(table) < 2:
        raise UserError(f"{path} lists no scans. Write a header, then one row per scan.")
    line, header = table[0][0], [cell.lower() for cell in table[0][1]]
    try:
        _check_header(header)
        rows = []
        for line, cells in table[1:]:
            if any(cells[len(header) :]) or any(
                cell and not name for name, cell in zip(header, cells, strict=False)
            ):
                raise UserError("A cell has no column name. Part slice numbers with spaces.")
            rows.append(_parse_row(dict(zip(header, cells, strict=False)), line))
    except UserError as error:
        raise UserError(f"{path}, line {line}: {error}") from None
    return rows, [name for name in header if name and name not in COLUMNS]


def comparable(path: str) -> str:
    """One spelling of a path, whichever system wrote it."""
    return normalize("NFC", PureWindowsPath(path).as_posix())


def _check_header(header: list[str]) -> None:
    if "file" not in header:
        raise UserError(
            f"The first row must name the columns, 'file' among them, but it holds {header}. "
            f"Valid: {', '.join(COLUMNS)}."
        )
    for name in filter(None, header):
        if name not in COLUMNS and get_close_matches(name, COLUMNS, cutoff=0.7):
            raise unknown("column", name, COLUMNS)
        if header.count(name) > 1:
            raise UserError(f"Two columns are named '{name}'. Remove one.")


def _parse_row(cells: dict[str, str], line: int) -> Row:
    file, subject, split, slices, contrast, mask, reference, rating = (
        cells.get(name, "") for name in COLUMNS
    )
    if not file:
        raise UserError("The row names no file. Fill it in or remove it.")
    if split and split.lower() not in _SPLIT_NAMES:
        raise unknown("split", split, SPLITS)
    return Row(
        comparable(file),
        # What cannot be seen must not make two people of one.
        "".join(filter(str.isprintable, " ".join(normalize("NFKC", subject).casefold().split()))),
        _SPLIT_NAMES.get(split.lower()),
        _parse_slices(slices),
        contrast_name(contrast),
        line,
        mask and comparable(mask),
        "" if is_no_label(reference) else comparable(reference),
        parse_rating(rating),
    )


def _parse_slices(text: str) -> tuple[int, ...]:
    numbers: set[int] = set()
    for item in re.findall(r"[^\s,;]+", re.sub(r"\s*[-–]\s*", "-", text)):
        match = re.fullmatch(r"(\d+)(?:\.0|-(\d+))?", item)
        if not match or not int(match[1]) <= int(match[2] or match[1]) < MAX_SLICES:
            raise UserError(f"Cannot read the slices '{text}'. Write them like '4 7-9', from 0.")
        numbers.update(range(int(match[1]), int(match[2] or match[1]) + 1))
    return tuple(sorted(numbers))
