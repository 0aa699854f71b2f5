"""The manifest that is drafted for the user to check, when nothing settles who is who."""

import csv
import io
import re
from collections.abc import Sequence
from itertools import compress
from pathlib import Path

from mocobench.data.inventory import DRAFT_NAME, MANIFEST_NAME
from mocobench.data.manifest import COLUMNS
from mocobench.data.people import guess_people
from mocobench.data.survey import Found

# The later columns are there only if the user's own manifest filled them.
ALWAYS_SHOWN = 5


def offer_draft(scans: Sequence[Found], folder: Path, spare: Path, manifest: Path | None) -> str:
    """Write a draft beside the scans, or in `spare` if they are read-only, and say what to do."""
    content = _draft(scans)
    path = folder / DRAFT_NAME
    try:
        is_fresh = _create(path, content)
    except OSError:
        spare.mkdir(parents=True, exist_ok=True)
        path = spare.absolute() / DRAFT_NAME
        is_fresh = _create(path, content)
    state = (
        f"The best guess is in {path}."
        if is_fresh
        else f"{path} was there already and is left as it is. Delete it for a new guess."
    )
    rename = f"put it in place of {manifest}" if manifest else f"rename it to {MANIFEST_NAME}"
    accept = f"""add 'dataset={{manifest: "{path}"}}' to the command"""
    return (
        f"{state}\nCheck its subject column: all scans of one person need the same label. Then "
        f"{rename if path.parent == folder else accept}, and run again."
    )


def _create(path: Path, content: bytes) -> bool:
    """Whether the file now holds `content`. One that exists may be the user's work, and stays."""
    try:
        with path.open("xb") as file:
            file.write(content)
    except FileExistsError:
        return path.read_bytes() == content
    return True


def _draft(scans: Sequence[Found]) -> bytes:
    """No cell starts as a formula does, or is one that a spreadsheet would turn into a number."""
    subjects = guess_people(scans)
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    rows = []
    for scan in sorted(scans, key=lambda scan: (subjects[scan.label], scan.label)):
        is_text = re.match(r"[^\W\d]|\w.*[a-z]{2}", scan.label, re.IGNORECASE)
        file = scan.label if is_text else f"./{scan.label}"
        subject = subjects[scan.label]
        subject = subject if subject[0].isalpha() else f"p{subject}"
        slices = " ".join(map(str, scan.row.slices))
        contrast = scan.row.contrast.lstrip("=+-@")
        mask = scan.lesion_mask and f"./{scan.lesion_mask}"
        reference = scan.row.reference and f"./{scan.row.reference}"
        rating = "" if scan.row.rating is None else f"{scan.row.rating:g}"
        rows.append([file, subject, scan.row.split, slices, contrast, mask, reference, rating])
    shown = [n < ALWAYS_SHOWN or any(row[n] for row in rows) for n in range(len(COLUMNS))]
    writer.writerows(compress(row, shown) for row in [COLUMNS, *rows])
    # Excel reads accents rightly only after a byte-order mark.
    return text.getvalue().encode("ascii" if text.getvalue().isascii() else "utf-8-sig", "replace")
