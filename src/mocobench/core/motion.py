"""How the head lay while each line of k-space was acquired."""

from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True)
class Motion:
    """A pose for each line of the phase-encode grid, relative to the reference pose.

    A pose turns the head about the centre pixel, in degrees, and then shifts it, in mm. In 2D it
    is (θ, a, b): a turn from the readout axis towards the phase axis, and shifts along each. In 3D
    it is three turns, about the fixed readout, phase and partition axes in that order, and shifts
    along each. So the third turn is θ.
    """

    poses: Tensor
    """(phase, 3) in 2D, and (phase, partition, 6) in 3D."""
    through_plane: Tensor | None = None
    """(phase, 3), in 2D only: tilts in degrees that lift readout and phase, and a lift in mm."""
    deformation: Tensor | None = None
    """(axis, readout, *grid): how far in mm each pixel looks along each axis for its content."""
    deformation_weights: Tensor | None = None
    """(*grid): how much of the deformation each line sees."""
    phases: Tensor | None = None
    """(*grid) in radians: each line is multiplied by exp(i · phases). The central shot's is 0.

    All coils share it. It is no pose, so neither `states` nor `mask` counts it.
    """

    def states(self) -> Tensor:
        """(*grid, 7): each line's pose, in 2D its through-plane pose, and its deformation."""
        states = self.poses.new_zeros(*self.poses.shape[:-1], 7)
        states[..., : self.poses.shape[-1]] = self.poses
        if self.through_plane is not None:
            states[..., 3:6] = self.through_plane
        if self.deformation_weights is not None:
            states[..., 6] = self.deformation_weights
        return states

    @property
    def mask(self) -> Tensor:
        """(*grid): the lines that were acquired away from the reference pose."""
        return self.states().ne(0).any(dim=-1)

    @property
    def is_rigid_in_plane(self) -> bool:
        """Whether `poses` say all: the head keeps its shape, and does not leave a 2D slice."""
        return not self.states()[..., self.poses.shape[-1] :].any()

    def to(self, device: torch.device | str) -> Motion:
        """A copy on `device`."""
        parts = {name: part for name, part in vars(self).items() if part is not None}
        return Motion(**{name: part.to(device, copy=True) for name, part in parts.items()})
