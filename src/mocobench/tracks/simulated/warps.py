"""Linear operators that move a complex image."""

import math
from collections.abc import Sequence
from typing import Any, Literal, Protocol

import finufft
import torch
from torch import Tensor
from torch.nn import functional

from mocobench.physics.fourier import centred_axis, fft, ifft
from mocobench.physics.geometry import Spacing, pixel_axes

Interpolation = Literal["bilinear", "bicubic"]
NUFFT: dict[str, Any] = {"eps": 1e-5, "upsampfac": 1.25, "nthreads": 1}


class Operator(Protocol):
    def forward(self, source: Tensor, /) -> Tensor: ...

    def adjoint(self, target: Tensor, /) -> Tensor: ...


class Resampling:
    """Read an image or volume at given positions (mm along each axis), repeating its border."""

    def __init__(
        self,
        positions: Sequence[Tensor],
        shape: Sequence[int],
        spacing: Sequence[float],
        interpolation: Interpolation = "bilinear",
    ) -> None:
        axes = [
            (position * (2 / (step * (n - 1)))).add_(2 * (n // 2) / (n - 1) - 1)
            for position, n, step in zip(positions, shape, spacing, strict=True)
        ]
        if len(axes) == 2:  # Several times as fast as stacking.
            grid = torch.view_as_real(torch.complex(axes[1], axes[0]))
        else:
            grid = torch.stack(torch.broadcast_tensors(*axes[::-1]), dim=-1)
        self.grid = grid.reshape((1,) * (len(shape) - 1) + grid.shape)
        self.shape = tuple(shape)
        self.interpolation = interpolation

    def forward(self, source: Tensor) -> Tensor:
        parts = torch.view_as_real(source).movedim(-1, 0)[None]
        moved = functional.grid_sample(parts, self.grid, self.interpolation, "border", True)
        return torch.complex(*moved.reshape(2, *moved.shape[-2:]))

    def adjoint(self, target: Tensor) -> Tensor:
        return torch.autograd.functional.vjp(self.forward, target.new_zeros(self.shape), target)[1]


class RigidSpectrum:
    """Takes an image to k-space, each line in a pose of its own, or all in one.

    It samples the image's continuous spectrum on turned lines, by FINUFFT, always on the CPU.
    """

    def __init__(self, poses: Tensor, shape: Sequence[int], spacing: Spacing) -> None:
        rows, columns = (
            2 * math.pi * centred_axis(n).double() / (n * step)
            for n, step in zip(shape, spacing, strict=True)
        )
        angles, downs, acrosses = poses.to("cpu", torch.float64).T
        turned = (rows[:, None] + 1j * columns) * torch.exp(-1j * angles.deg2rad())
        self.down = (turned.real * spacing[0]).flatten().numpy()
        self.across = (turned.imag * spacing[1]).flatten().numpy()
        ramp = torch.exp(-1j * rows[:, None] * downs) * torch.exp(-1j * columns * acrosses)
        self.ramp = ramp / math.sqrt(ramp.numel())

    def forward(self, source: Tensor) -> Tensor:
        image = source.to("cpu", torch.complex128).contiguous().numpy()
        samples = finufft.nufft2d2(self.down, self.across, image, **NUFFT)
        return (torch.from_numpy(samples).view_as(self.ramp) * self.ramp).to(source)

    def adjoint(self, target: Tensor) -> Tensor:
        samples = (target.cpu() * self.ramp.conj()).flatten().numpy()
        image = finufft.nufft2d1(self.down, self.across, samples, tuple(target.shape), **NUFFT)
        return torch.from_numpy(image).to(target)


class ExactRigidWarp:
    """Turn and shift an image, with no interpolation."""

    def __init__(self, pose: Sequence[float], shape: Sequence[int], spacing: Spacing) -> None:
        self.spectrum = RigidSpectrum(torch.tensor([pose], dtype=torch.float64), shape, spacing)

    def forward(self, source: Tensor) -> Tensor:
        return ifft(self.spectrum.forward(source))

    def adjoint(self, target: Tensor) -> Tensor:
        return self.spectrum.adjoint(fft(target))


def unmove(rows: Tensor, columns: Tensor, pose: Sequence[float]) -> tuple[Tensor, Tensor]:
    """Where the points now at (rows, columns) lay before the head took `pose`."""
    angle, along_readout, along_phase = pose
    cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    rows, columns = rows - along_readout, columns - along_phase
    return cos * rows + sin * columns, cos * columns - sin * rows


def rigid_warp(
    pose: Sequence[float],
    shape: Sequence[int],
    spacing: Spacing,
    resampling: Interpolation | Literal["exact"],
    device: torch.device | None = None,
) -> Operator:
    if resampling == "exact":
        return ExactRigidWarp(pose, shape, spacing)
    return Resampling(unmove(*pixel_axes(shape, spacing, device), pose), shape, spacing, resampling)


def deformation_warp(field: Tensor, spacing: Spacing) -> Operator:
    """Fill each pixel r from r + field(r), with `field` (2, readout, phase) in mm."""
    rows, columns = pixel_axes(field.shape[1:], spacing, field.device)
    return Resampling((rows + field[0], columns + field[1]), field.shape[1:], spacing, "bicubic")


def oblique_slice(
    pose: Sequence[float],
    shape: Sequence[int],
    spacing: Spacing,
    device: torch.device | None = None,
) -> Operator:
    """Cut the imaged plane out of a (slice, readout, phase) slab that has tilted and lifted."""
    readout_tilt, phase_tilt, lift = pose
    rows, columns = pixel_axes(shape[1:], spacing[1:], device)
    columns, heights = unmove(columns, rows.new_zeros(()), (phase_tilt, 0, lift))
    rows, heights = unmove(rows, heights, (readout_tilt, 0, 0))
    return Resampling((heights, rows, columns), shape, spacing)
