"""What a scanner records of a rigid head that moves under its coils."""

import math
from typing import Any

import torch
from torch import Tensor

from mocobench.errors import UserError
from mocobench.physics.fourier import centred_axis
from mocobench.physics.geometry import POSE_SIZE, Spacing, rotation_matrices
from mocobench.physics.gridding import FinufftGridding, Gridding
from mocobench.physics.moving_coils import MovingCoils


class MotionEncoding:
    """Takes an image (readout, *grid) to k-space (coil, readout, *grid), in 2D or 3D.

        y(k) = Σᵣ S(R r + t) x(r) exp(−2πi k·(R r + t)) / √pixels

    The line that holds k has the turn R and the shift t of its pose in `poses` (*grid, 3 or 6).
    Lines outside `measured` (*grid) are zero. Both directions have gradients for their input and
    for the poses. `signal` and `extra_maps` say where and how closely to follow the smooth `maps`
    S; see `MovingCoils`.
    """

    def __init__(
        self,
        poses: Tensor,
        maps: Tensor,
        measured: Tensor,
        spacing: Spacing,
        *,
        signal: Tensor | None = None,
        extra_maps: int | None = None,
    ) -> None:
        _check(poses, maps, measured, spacing)
        self.shape, self.coils = tuple(maps.shape[1:]), len(maps)
        self._lines = measured.flatten().nonzero()[:, 0]
        poses = poses.to(maps.device, torch.float32)[measured]
        turns, shifts = poses[:, : -len(spacing)], poses[:, -len(spacing) :, None]

        # A turned head is sampled along turned lines, and a shifted one gains a phase ramp.
        waves = _frequencies(self.shape, spacing, measured)
        turned = waves @ rotation_matrices(turns) * poses.new_tensor(spacing)
        self._points = turned.flatten(0, 1).T
        self._ramp = torch.exp(-2j * torch.pi * (waves @ shifts))
        maps = maps.to(torch.complex64).resolve_conj()
        extra_maps = 2 * max(len(maps), 6) if extra_maps is None else extra_maps
        coils = MovingCoils(maps, poses, spacing, signal, extra_maps)
        self._mixtures = coils.mixtures
        self._spectra = _SharedSpectra(coils, self._points.detach(), self.shape)

    def forward(self, image: Tensor) -> Tensor:
        image = _as_complex(image, self.shape, "image")
        spectra = _Transform.apply(self._spectra, False, image, self._points)
        samples = spectra.unflatten(0, (-1, self.shape[0])) @ self._mixtures * self._ramp
        kspace = samples.new_zeros(self.coils, self.shape[0], math.prod(self.shape[1:]))
        kspace.index_copy_(2, self._lines, samples.permute(2, 1, 0))
        return kspace.unflatten(2, self.shape[1:])

    def adjoint(self, kspace: Tensor) -> Tensor:
        kspace = _as_complex(kspace, (self.coils, *self.shape), "k-space")
        samples = kspace.flatten(2).index_select(2, self._lines).permute(2, 1, 0)
        spectra = (samples * self._ramp.conj()) @ self._mixtures.mH
        return _Transform.apply(self._spectra, True, spectra.flatten(0, 1), self._points)

    def normal(self, image: Tensor) -> Tensor:
        """AᴴA, as `conjugate_gradient` takes it."""
        return self.adjoint(self.forward(image))


class _SharedSpectra:
    """Takes an image to its spectra (point, shared map) under each of the coils' shared maps."""

    def __init__(self, coils: MovingCoils, points: Tensor, shape: tuple[int, ...]) -> None:
        self.coils, self.shape = coils, shape
        self.gridding: Gridding | FinufftGridding
        if len(shape) == 2:
            self.gridding = Gridding(points, shape, width=6)
        else:
            self.gridding = (FinufftGridding if points.is_cpu else Gridding)(points, shape)

    def forward(self, image: Tensor) -> Tensor:
        return torch.cat([self.gridding.forward(x * image) for x in self.coils.shared_maps()], 1)

    def adjoint(self, spectra: Tensor) -> Tensor:
        image, spectra = spectra.new_zeros(self.shape), spectra.resolve_conj()
        for maps in self.coils.shared_maps():
            batch, spectra = spectra[:, : len(maps)], spectra[:, len(maps) :]
            image += (maps.conj() * self.gridding.adjoint(batch)).sum(0)
        return image


class _Transform(torch.autograd.Function):
    """`_SharedSpectra` either way. Its gradients are transforms too, and so have gradients."""

    @staticmethod
    def forward(
        context: Any, spectra: _SharedSpectra, is_adjoint: bool, given: Tensor, points: Tensor
    ) -> Tensor:
        context.spectra, context.is_adjoint = spectra, is_adjoint
        context.save_for_backward(given, points)
        return spectra.adjoint(given) if is_adjoint else spectra.forward(given)

    @staticmethod
    def backward(context: Any, slope: Tensor) -> tuple[None, None, Tensor | None, Tensor | None]:
        given, points = context.saved_tensors
        for_given = for_points = None
        if context.needs_input_grad[2]:
            for_given = _Transform.apply(context.spectra, not context.is_adjoint, slope, points)
        if context.needs_input_grad[3]:
            image, samples = (slope, given) if context.is_adjoint else (given, slope)
            # A spectrum's slope along an axis is the spectrum of −2πi r x(r).
            axes = (centred_axis(length, image.device) for length in image.shape)
            moments = (
                _Transform.apply(context.spectra, False, positions * image, points)
                for positions in torch.meshgrid(*axes, indexing="ij")
            )
            for_points = torch.stack([torch.linalg.vecdot(samples, x).imag for x in moments])
            for_points = 2 * torch.pi * for_points
        return None, None, for_given, for_points


def _frequencies(shape: tuple[int, ...], spacing: Spacing, measured: Tensor) -> Tensor:
    """(line, readout, axis) in cycles per mm."""
    lengths = torch.tensor(shape, device=measured.device)
    lines = measured.nonzero()[:, None].expand(-1, shape[0], -1)
    readout = torch.arange(shape[0], device=measured.device)[:, None].expand(len(lines), -1, -1)
    sides = lengths * torch.tensor(spacing, dtype=torch.float32, device=measured.device)
    return (torch.cat([readout, lines], 2) - lengths // 2) / sides


def _as_complex(given: Tensor, shape: tuple[int, ...], name: str) -> Tensor:
    if given.shape != shape:
        raise UserError(f"The {name} has shape {tuple(given.shape)}. Give shape {shape}.")
    return given.to(torch.complex64)


def _check(poses: Tensor, maps: Tensor, measured: Tensor, spacing: Spacing) -> None:
    grid = tuple(maps.shape[2:])
    if len(spacing) not in POSE_SIZE or len(spacing) != maps.ndim - 1 or measured.shape != grid:
        raise UserError(
            f"Maps {tuple(maps.shape)}, measured lines {tuple(measured.shape)} and the spacing "
            f"{spacing} do not fit. Give (coil, readout, *grid), (*grid) and a size for each axis."
        )
    if measured.dtype != torch.bool or not measured.any():
        raise UserError("Give the measured lines as flags, with at least one that is set.")
    if poses.shape != (shape := (*grid, POSE_SIZE[len(spacing)])):
        raise UserError(
            f"The poses have shape {tuple(poses.shape)}. Give one for each line: shape {shape}. "
            "With one for each shot, that is poses[scan.shots]."
        )
    if not poses.isfinite().all():
        raise UserError("The poses hold NaN or infinity. Look for a step that is too long.")
    if maps.requires_grad:
        raise UserError("The motion encoding has no gradient for coil maps. Give maps.detach().")
