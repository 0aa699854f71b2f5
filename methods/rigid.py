"""Estimate the head's rigid pose and the phase of every shot, together with the image.

    minimise  Σ |y − exp(i phase) M F S U(pose) x|² / variance  +  prior(x)  +  jumps(poses)

`docs/rigid.md` explains the method and its limits.
"""

from collections.abc import Sequence

from torch import Tensor

from mocobench import Result, Scan
from mocobench.rigid import Reach, estimate_motion

TITLE = "Rigid"
FINDS_SHOTS = True
CPU_ONLY = True
MOTION_MODEL = ("brief", "lasting", "interleaved", "undersampled", "shot-phase")


def correct(
    scan: Scan,
    mask: Tensor | None = None,
    other_slices: Sequence[Result] = (),
    *,
    rotation: float = 13.0,
    translation: float = 8.0,
) -> Result:
    """`mask` and `other_slices` are only hints. The search reaches so many degrees and mm."""
    return estimate_motion(scan, mask, Reach(rotation, translation), other_slices)
