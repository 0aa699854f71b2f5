"""Estimate the head's rigid pose for every shot, together with the image.

    minimise  Σ |y − M F S U(pose) x|² / variance  +  prior(x)  +  jumps(poses)

`docs/rigid.md` explains the method and its limits.
"""

from torch import Tensor

from mocobench import Result, Scan
from mocobench.reconstruction.correction import estimate_motion

TITLE = "Rigid"


def correct(
    scan: Scan, mask: Tensor | None = None, *, rotation: float = 13.0, translation: float = 8.0
) -> Tensor | Result:
    """The search for poses reaches `rotation` degrees and `translation` mm either way."""
    if mask is not None and not mask.any():
        return scan.image()
    return estimate_motion(scan, mask, rotation, translation)
