"""The reconstruction of `rigid`, given the true poses and phases in place of its estimates."""

from torch import Tensor

from mocobench import Motion, Scan, Skip
from mocobench.rigid import with_poses

TITLE = "Known motion"
CPU_ONLY = True


def correct(scan: Scan, truth: Motion, *, rounds: int = 12) -> Tensor:
    """It stops before `rounds` once the image hardly changes."""
    if not truth.is_rigid_in_plane:
        raise Skip("the motion is not rigid and in-plane")
    if not truth.mask.any() and truth.phases is None:
        return scan.image()
    return with_poses(scan, truth.poses, truth.phases, rounds)
