"""Measured head motion, from the files that fMRI tools write."""

from importlib.metadata import distribution
from pathlib import Path

import numpy as np

from mocobench.errors import UserError

FMRIPREP_COLUMNS = ["trans_x", "trans_y", "trans_z", "rot_x", "rot_y", "rot_z"]
# No head turns this far in a head coil, so larger values are degrees or millimetres.
LARGEST_RADIANS = 0.8


def trace_path(name: str) -> Path:
    """The file behind a scenario's `trace`. `sample` is the SPM file that nilearn ships."""
    if name == "sample":
        sample = distribution("nilearn").locate_file("nilearn/datasets/data/spm_confounds.txt")
        return Path(str(sample))
    return Path(name).expanduser()


def read_trace(path: Path) -> np.ndarray:
    """(time, 6) in-plane and through-plane poses of an axial slice, in degrees and mm.

    Readout runs from front to back (-y) and phase along x.
    """
    try:
        table = _read_table(path)
    except (OSError, ValueError) as error:
        raise UserError(
            f"Cannot read the motion trace {path}: {error}. Give an FSL .par or SPM rp_*.txt "
            "file with six numbers a row, or an fMRIPrep confounds .tsv."
        ) from None
    if np.abs(table[:, 3:]).max() > LARGEST_RADIANS:
        raise UserError(
            f"The rotations in {path} are too large to be radians. A .par file holds rotations "
            "first and a .txt file translations first: check the file's ending and its units."
        )
    x, y, z = table[:, :3].T
    about_x, about_y, about_z = np.degrees(table[:, 3:]).T
    return np.column_stack([about_z, -y, x, -about_x, -about_y, z])


def _read_table(path: Path) -> np.ndarray:
    """(time, 6): translations in mm, then rotations in radians."""
    rows = [line for line in path.read_text(encoding="utf-8-sig").splitlines() if line.strip()]
    if len(rows) < 2:
        raise ValueError("it has fewer than two rows")
    if path.suffix.lower() == ".tsv":
        header = [name.strip(' "').lower() for name in rows[0].split("\t")]
        if missing := [name for name in FMRIPREP_COLUMNS if name not in header]:
            raise ValueError(f"its first row lacks the tab-separated columns {', '.join(missing)}")
        columns = [header.index(name) for name in FMRIPREP_COLUMNS]
        table = np.loadtxt(rows[1:], delimiter="\t", usecols=columns, quotechar='"', ndmin=2)
    else:
        table = np.loadtxt(rows, ndmin=2)
    if table.shape[1] != 6 or not np.isfinite(table).all():
        raise ValueError("each row must hold six finite numbers")
    return np.roll(table, 3, axis=1) if path.suffix.lower() == ".par" else table
