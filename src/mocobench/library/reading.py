"""`mocobench.read`: the scans in a file."""

from numbers import Integral
from pathlib import Path
from typing import get_args

from mocobench.data.settings import PhaseAxis
from mocobench.data.user_scan import UserScan, read_user_scan
from mocobench.errors import UserError, unknown


def read(
    path: str | Path, phase_axis: PhaseAxis | None = None, *, shots: int | None = None
) -> UserScan:
    """A sequence of `Scan`s, one for each slice, from any file that `mocobench correct` takes.

    `shots` is the number of echo trains in a slice, where the file does not say.
    """
    if shots is not None and (not isinstance(shots, Integral) or shots < 1):
        raise UserError(f"The number of shots is {shots!r}. Give a whole number from 1.")
    if phase_axis is not None and phase_axis not in get_args(PhaseAxis):
        raise unknown("phase axis", str(phase_axis), get_args(PhaseAxis))
    return read_user_scan(Path(path).expanduser().absolute(), phase_axis, shots)
