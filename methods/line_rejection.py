"""Drop the corrupted lines, and reconstruct from the rest by compressed sensing."""

from torch import Tensor

from mocobench import Scan, Skip
from mocobench.rigid import reject_lines

TITLE = "Line rejection"
CPU_ONLY = True
MOTION_MODEL = ("brief", "non-rigid", "through-plane", "interleaved", "undersampled")


def correct(scan: Scan, mask: Tensor, *, rounds: int = 16, fewest_clean: float = 0.25) -> Tensor:
    """`fewest_clean` is the share of the measured lines that must be left."""
    if not mask.any():
        return scan.image()
    if (scan.measured & ~mask).sum() < max(1, fewest_clean * int(scan.measured.sum())):
        raise Skip(f"fewer than {fewest_clean:.0%} of the lines are clean")
    return reject_lines(scan, mask, rounds)
