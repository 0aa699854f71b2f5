"""`mocobench.read`: the scans in a file."""

from pathlib import Path
from typing import get_args

from mocobench.data.settings import PhaseAxis
from mocobench.data.user_scan import UserScan, read_user_scan
from mocobench.errors import unknown


def read(path: str | Path, phase_axis: PhaseAxis | None = None) -> UserScan:
    """A sequence of `Scan`s, one for each slice, from any file that `mocobench correct` takes."""
    if phase_axis is not None and phase_axis not in get_args(PhaseAxis):
        raise unknown("phase axis", str(phase_axis), get_args(PhaseAxis))
    return read_user_scan(Path(path).expanduser().absolute(), phase_axis)
