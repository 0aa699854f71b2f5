"""Estimate the head's rigid pose for every shot, together with the image.

    minimise  Σ |y − M F S U(pose) x|² / variance  +  prior(x)  +  jumps(poses)

`docs/rigid.md` explains the method and its limits.
"""

from torch import Tensor

from mocobench import Result, Scan
from mocobench.rigid import Reach, estimate_motion

TITLE = "Rigid"
MOTION_MODEL = ("brief", "lasting", "interleaved", "undersampled")


def correct(
    scan: Scan, mask: Tensor | None = None, *, rotation: float = 13.0, translation: float = 8.0
) -> Result:
    """`mask` is only a hint. The search reaches `rotation` degrees and `translation` mm."""
    return estimate_motion(scan, mask, Reach(rotation, translation))
