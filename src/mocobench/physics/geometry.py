"""Where a moved head's pixels come from. Positions are in mm from the centre pixel."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from mocobench.physics.fourier import centred_axis

Spacing = tuple[float, ...]
POSE_SIZE = {2: 3, 3: 6}
"""How many numbers a pose has, by the image's dimensions: its turns, and then its shifts."""


def pixel_axes(
    shape: Sequence[int], spacing: Spacing, device: torch.device | None = None
) -> tuple[Tensor, Tensor]:
    """The positions of the rows (readout, 1) and of the columns (phase,)."""
    rows, columns = (centred_axis(n, device) * step for n, step in zip(shape, spacing, strict=True))
    return rows[:, None], columns


def rotation_matrices(angles: Tensor) -> Tensor:
    """(..., 2, 2) for (..., 1) turns in degrees, and (..., 3, 3) for (..., 3). Differentiable."""
    cos, sin = angles.deg2rad().cos(), angles.deg2rad().sin()
    planar = torch.stack([cos, -sin, sin, cos], -1).unflatten(-1, (2, 2))
    if angles.shape[-1] == 1:
        return planar[..., 0, :, :]
    # A turn about one axis is a planar turn of the two axes that follow it.
    first, second, third = (
        torch.block_diag(angles.new_ones(1), angles.new_zeros(2, 2))
        .add(functional.pad(planar[..., axis, :, :], (1, 0, 1, 0)))
        .roll((axis, axis), (-2, -1))
        for axis in range(3)
    )
    return third @ second @ first


def unmove(rows: Tensor, columns: Tensor, pose: Sequence[float]) -> tuple[Tensor, Tensor]:
    """Where the points now at (rows, columns) lay before the head took `pose`."""
    angle, along_readout, along_phase = pose
    cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    rows, columns = rows - along_readout, columns - along_phase
    return cos * rows + sin * columns, cos * columns - sin * rows


def relative_poses(poses: Tensor, reference: Tensor) -> Tensor:
    """The (n, 3) poses of a head that starts in pose `reference`."""
    angles = poses[:, 0] - reference[0]
    turned = torch.complex(reference[1], reference[2]) * torch.exp(1j * angles.deg2rad())
    return torch.column_stack([angles, poses[:, 1:] - torch.view_as_real(turned)])
