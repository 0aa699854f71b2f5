"""Tables as Markdown that is also easy to read in a terminal."""

import re
import textwrap

from mocobench.reporting.tables import Cell, Table


def to_markdown(table: Table) -> str:
    lines = [[escape(heading) for heading in table.headings]]
    for row in table.rows:
        if row.rule == "light":
            lines.append([""] * len(table.headings))
        texts = [_cell(cell) for cell in row.cells] + [escape(row.remark)] * bool(row.remark)
        lines.append(texts + [""] * (len(table.headings) - len(texts)))
    # A long remark runs past its column, so as not to widen every row.
    widths = [
        max(3, *(len(text) for text in column if len(text) < 32), 0)
        for column in zip(*lines, strict=True)
    ]
    numeric = [index >= table.text_columns for index in range(len(widths))]
    lines.insert(
        1, ["-" * (width - 1) + "-:"[right] for width, right in zip(widths, numeric, strict=True)]
    )
    body = [
        "| "
        + " | ".join(
            f"{text:{'<>'[right]}{width}}"
            for text, width, right in zip(line, widths, numeric, strict=True)
        )
        + " |"
        for line in lines
    ]
    notes = [textwrap.fill(escape(note), 100, break_on_hyphens=False) for note in table.notes]
    return "\n\n".join([f"## {escape(table.title)}", "\n".join(body), *notes]) + "\n"


def escape(text: str) -> str:
    """An underscore inside a word is plain text already, and so is a lone ampersand."""
    special = r"[\\`*\[\]<>|~$]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])"
    return re.sub(special, r"\\\g<0>", " ".join(text.split()))


def _cell(cell: Cell) -> str:
    return f"**{escape(cell.text)}**" if cell.bold else escape(cell.text)
