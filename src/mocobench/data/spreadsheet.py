"""Tables as spreadsheets save them."""

import csv
import io
from pathlib import Path

from mocobench.errors import UserError


def read_cells(path: Path) -> list[tuple[int, list[str]]]:
    """The rows that are not empty, each with its line number."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        delimiter = max(",;\t", key=text.lstrip().partition("\n")[0].count)
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except (UnicodeDecodeError, csv.Error) as error:
        raise UserError(f"{path} is not UTF-8 text ({error}). Save it as 'CSV UTF-8'.") from None
    return [(line, cells) for line, cells in rows if any(cells)]
