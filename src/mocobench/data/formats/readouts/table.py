"""What a file says of each readout and of the whole scan, in terms that every format shares."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from mocobench.data.formats.volume import NotAScan
from mocobench.errors import UserError

READOUT = np.dtype(
    [
        ("number", int),  # Its place in the file.
        ("time", float),
        ("is_image", bool),
        ("is_calibration", bool),
        ("is_reversed", bool),
        ("line", int),
        ("line_3d", int),
        ("slice", int),
        ("average", int),
        ("stack", int),  # Its contrast, repetition and any other counter, as one number.
        ("coils", int),
        ("samples", int),
        ("discarded", int, 2),  # Samples at its start and at its end.
        ("position", float, 3),  # The middle of its slice, in LPS coordinates and mm.
        ("axes", float, (2, 3)),  # Where its image's readout and phase lead, or zeros if unknown.
    ]
)
# A sequence may measure a few lines twice.
MOST_REPEATS = 0.1


@dataclass(frozen=True)
class Protocol:
    """Pairs are (readout, phase), and sizes in mm. The readouts overrule a matrix or a centre."""

    matrix: tuple[int, int]
    centre: tuple[int, int]
    """The sample and the line at the centre of k-space."""
    encoded_field: tuple[float, float]
    shown_field: tuple[float, float]
    """The field of view without oversampling."""
    thickness: float


def unsupported(what: str) -> NotAScan:
    return NotAScan(
        f"It is {what}, but only Cartesian 2D spin and gradient echoes can be read. "
        "Give such a scan."
    )


def table_of(columns: Mapping[str, Any]) -> np.recarray:
    """From all fields of `READOUT` but the number. The stack comes as (readout, counter)."""
    _, stacks = np.unique(columns["stack"], axis=0, return_inverse=True)
    table = np.recarray(len(stacks), READOUT)
    for name, column in {**columns, "stack": stacks, "number": np.arange(len(stacks))}.items():
        table[name] = column
    return table


def images_in(table: np.recarray) -> dict[tuple[int, int], np.recarray]:
    """The imaging readouts of each (stack, slice), if they make whole Cartesian 2D images."""
    rows = table[table.is_image].view(np.recarray)
    if not len(rows):
        raise NotAScan("It holds only noise or calibration, and no image. Give the scan itself.")
    if np.ptp(rows.line_3d):
        raise unsupported("a 3D scan")
    if np.ptp(rows.samples) or np.ptp(rows.coils):
        raise UserError("Its readouts differ in their samples or coils. Give one plain scan.")
    images = {}
    for stack in np.unique(rows.stack).tolist():
        for number in np.unique(rows.slice).tolist():
            images[stack, number] = rows[(rows.stack == stack) & (rows.slice == number)]
        counts = [len(image) for key, image in images.items() if key[0] == stack]
        if min(counts) < (1 - MOST_REPEATS) * max(counts):
            raise UserError("Some slices lack lines, as in a scan that was stopped. Repeat it.")
    for image in images.values():
        _check_image(image)
    return images


def _check_image(rows: np.recarray) -> None:
    polarities = rows.is_reversed[rows.time.argsort(kind="stable")]
    if np.count_nonzero(np.diff(polarities)) > len(rows) / 2:
        raise unsupported("echo-planar (EPI), with readouts in alternating directions")
    if len(np.unique([rows.line, rows.average], axis=1).T) < (1 - MOST_REPEATS) * len(rows):
        raise UserError(
            "It repeats its lines, and no counter says whether as slices, echoes or averages. "
            "Export it with its counters set."
        )
