"""Model-based reconstruction: an image, and the rigid poses that explain its k-space."""

from mocobench.rigid.correction import estimate_motion, reject_lines, with_poses
from mocobench.rigid.search import Reach

__all__ = ["Reach", "estimate_motion", "reject_lines", "with_poses"]
