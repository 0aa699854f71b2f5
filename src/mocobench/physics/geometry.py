"""Poses of a rigid head. Positions are in mm from the centre pixel."""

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
    radians = angles.deg2rad()
    cos, sin = radians.cos(), radians.sin()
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


def relative_poses(poses: Tensor, reference: Tensor) -> Tensor:
    """The (n, 3) poses of a head that starts in pose `reference`."""
    angles = poses[:, 0] - reference[0]
    turned = torch.complex(reference[1], reference[2]) * torch.exp(1j * angles.deg2rad())
    return torch.column_stack([angles, poses[:, 1:] - torch.view_as_real(turned)])
