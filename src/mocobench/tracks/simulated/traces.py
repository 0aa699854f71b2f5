"""Measured head motion, from the files that fMRI tools write."""

import math
import re
from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path

import numpy as np

from mocobench.data.spreadsheet import read_cells
from mocobench.errors import UserError
from mocobench.tracks.simulated.scenario import Scenario, TraceFormat, TraceUnits

AXES = ("trans_x", "trans_y", "trans_z", "rot_x", "rot_y", "rot_z")
HEAD_RADIUS = 50.0
# Turning moves a real head's surface about as far as shifting does. A mistaken unit or order of
# columns puts the ratio of the two out by a factor of 57 or more.
USUAL_RATIOS = (0.05, 8.0)
LARGEST_USUAL_DEGREES = 15.0
LARGEST_POSSIBLE_DEGREES = 45.0
LARGEST_POSSIBLE_MM = 100.0


@dataclass(frozen=True)
class Layout:
    file_name: str
    """The pattern of the names that the tool gives its files."""
    units: TraceUnits
    columns: tuple[int, ...] | None
    """The place of each of `AXES` in a row, unless a header gives it."""


LAYOUTS: dict[TraceFormat, Layout] = {
    "spm": Layout(r"rp_.*\.txt", "radians", (0, 1, 2, 3, 4, 5)),
    "fsl": Layout(r".*\.par", "radians", (3, 4, 5, 0, 1, 2)),
    # Roll, pitch and yaw turn about z, x and y, and the shifts come in that order too.
    "afni": Layout(r".*\.1d", "degrees", (4, 5, 3, 1, 2, 0)),
    "fmriprep": Layout(r".*\.[tc]sv", "radians", None),
}
_STATE_IT = f"trace_format ({', '.join(LAYOUTS)}) and trace_units (radians, degrees)"


def scenario_trace(scenario: Scenario) -> np.ndarray:
    """The poses of a scenario's `trace`. `sample` is the SPM file that nilearn ships."""
    if scenario.trace == "sample":
        sample = distribution("nilearn").locate_file("nilearn/datasets/data/spm_confounds.txt")
        return read_trace(Path(str(sample)), "spm")
    path = Path(str(scenario.trace)).expanduser()
    return read_trace(path, scenario.trace_format, scenario.trace_units)


def read_trace(
    path: Path, tool: TraceFormat | None = None, units: TraceUnits | None = None
) -> np.ndarray:
    """(time, 6) in-plane and through-plane poses of an axial slice, in degrees and mm.

    Readout runs from front to back (-y) and phase along x.
    """
    is_stated = bool(tool and units)
    try:
        tool = tool or _tool_by_name(path)
        layout = LAYOUTS[tool]
        units = units or layout.units
        shifts, turns = np.hsplit(_read_table(path, layout), 2)
    except (OSError, ValueError) as error:
        raise UserError(f"Cannot read the motion trace {path}: {error}.") from None
    turns = np.degrees(turns) if units == "radians" else turns

    shift, turn = np.abs(shifts).max(), np.abs(turns).max()
    reading = f"Read as {tool} in {units}, {path} turns the head {turn:.2g}° and shifts it "
    reading += f"{shift:.2g} mm"
    if turn > LARGEST_POSSIBLE_DEGREES or shift > LARGEST_POSSIBLE_MM:
        raise UserError(f"{reading}, which no head coil allows. Set the right {_STATE_IT}.")
    if not (is_stated or _is_usual(shift, turn)):
        raise UserError(
            f"{reading}, which suggests other units or another order of columns. Say what the "
            f"file holds: set both {_STATE_IT}."
        )
    (x, y, z), (about_x, about_y, about_z) = shifts.T, turns.T
    return np.column_stack([about_z, -y, x, -about_x, -about_y, z])


def _tool_by_name(path: Path) -> TraceFormat:
    for tool, layout in LAYOUTS.items():
        if re.fullmatch(layout.file_name, path.name.lower()):
            return tool
    raise ValueError(f"its name does not say which tool wrote it. Set {_STATE_IT}")


def _is_usual(shift: float, turn: float) -> bool:
    if not (shift and turn):  # With only one of the two, nothing bears out the order of columns.
        return shift == turn
    least, most = USUAL_RATIOS
    return turn < LARGEST_USUAL_DEGREES and least < HEAD_RADIUS * math.radians(turn) / shift < most


def _read_table(path: Path, layout: Layout) -> np.ndarray:
    """(time, 6), in the order of `AXES` and the units of the file."""
    rows = read_cells(path) if layout.columns is None else _split_at_spaces(path)
    if len(rows) < 2 + (layout.columns is None):
        raise ValueError("it has fewer than two poses. Give the whole file")
    width, columns = len(AXES), layout.columns
    if columns is None:
        header = [name.lower() for name in rows.pop(0)[1]]
        if unclear := [name for name in AXES if header.count(name) != 1]:
            raise ValueError(
                f"its first row must name each of {', '.join(unclear)} once, as fMRIPrep's does. "
                f"For a file without a header, set {_STATE_IT}"
            )
        width, columns = len(header), tuple(map(header.index, AXES))
    for line, cells in rows:
        if len(cells) != width:
            raise ValueError(f"line {line} has {len(cells)} columns, not {width}. Export it again")
    return np.array([[_number(cells[at], line) for at in columns] for line, cells in rows])


def _split_at_spaces(path: Path) -> list[tuple[int, list[str]]]:
    """The numbered rows. `# text` is a comment, but a spreadsheet's `#N/A` is a cell."""
    rows = enumerate(map(str.split, path.read_text(encoding="utf-8-sig").splitlines()), 1)
    return [(line, cells) for line, cells in rows if cells and cells[0].strip("#")]


def _number(cell: str, line: int) -> float:
    if not re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", cell.lower()):
        raise ValueError(f"line {line} holds '{cell}'. Put a number there, such as -0.25")
    return float(cell)
