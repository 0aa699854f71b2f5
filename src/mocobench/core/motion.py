"""How the head lay while each line of k-space was acquired."""

from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True)
class Motion:
    """A pose for each phase-encode line, relative to the reference pose.

    A pose (θ, a, b) turns the head by θ degrees about the centre pixel, from the readout axis
    towards the phase axis, and then shifts it by a mm along readout and b mm along phase.
    """

    poses: Tensor
    """(phase, 3): θ, a, b."""
    through_plane: Tensor | None = None
    """(phase, 3): tilts in degrees that lift the readout and the phase axis, and a lift in mm."""
    deformation: Tensor | None = None
    """(2, readout, phase): how far in mm each pixel looks along each axis for its content."""
    deformation_weights: Tensor | None = None
    """(phase,): how much of the deformation each line sees."""

    def states(self) -> Tensor:
        """(phase, 7): pose, through-plane pose and deformation weight of each line."""
        zeros = torch.zeros_like(self.poses)
        through_plane = zeros if self.through_plane is None else self.through_plane
        weights = zeros[:, 0] if self.deformation_weights is None else self.deformation_weights
        return torch.column_stack([self.poses, through_plane, weights])

    @property
    def mask(self) -> Tensor:
        """(phase,): the lines that were acquired away from the reference pose."""
        return self.states().ne(0).any(dim=1)

    @property
    def is_rigid_in_plane(self) -> bool:
        return not self.states()[:, 3:].any()

    def to(self, device: torch.device | str) -> "Motion":
        """A copy on `device`."""
        parts = {name: part for name, part in vars(self).items() if part is not None}
        return Motion(**{name: part.to(device, copy=True) for name, part in parts.items()})
