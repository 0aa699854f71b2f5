"""The forward model of a scan in motion: y = Σₜ Mₜ F S Uₜ x."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor

from mocobench.core.motion import Motion
from mocobench.physics.fourier import fft, ifft, line_basis
from mocobench.physics.geometry import Spacing
from mocobench.tracks.simulated.warps import (
    Interpolation,
    Operator,
    RigidSpectrum,
    deformation_warp,
    oblique_slice,
    rigid_warp,
)

# From this many lines on, a whole FFT is cheaper than a thin matrix product.
MANY_LINES = 32


@dataclass(frozen=True)
class ForwardModel:
    """Takes a slab (slice, readout, phase) to k-space (coil, readout, phase).

    The imaged slice is the middle one, and without through-plane motion it may be the only one.
    The head moves (Uₜ) and the coils (S) do not.
    """

    motion: Motion
    maps: Tensor
    measured: Tensor
    spacing: Spacing
    resampling: Interpolation | Literal["exact"] = "exact"
    slab_depth: int = 1
    slab_step: float = 1.0

    def forward(self, slab: Tensor) -> Tensor:
        uniform = len(self.maps) == 1 and bool(self.maps.eq(1).all())
        # With no coil to move under, a rigid head only moves the samples in k-space.
        if uniform and self.resampling == "exact" and self.motion.is_rigid_in_plane:
            image = slab[self.slab_depth // 2]
            moved = RigidSpectrum(self.motion.poses, image.shape, self.spacing).forward(image)
            return (torch.where(self.motion.mask, moved, fft(image)) * self.measured)[None]
        hybrid = torch.zeros_like(self.maps)
        for lines, cut, warps in self._states():
            image = cut.forward(slab) if cut else slab[self.slab_depth // 2]
            for warp in warps:
                image = warp.forward(image)
            coil_images = image[None] if uniform else self.maps * image
            if len(lines) >= MANY_LINES:
                hybrid[..., lines] = fft(coil_images, (-1,))[..., lines]
            else:
                hybrid[..., lines] = coil_images @ line_basis(lines, len(self.measured))
        return fft(hybrid, (-2,))

    def adjoint(self, kspace: Tensor) -> Tensor:
        hybrid = ifft(kspace, (-2,))
        slab = kspace.new_zeros(self.slab_depth, *kspace.shape[1:])
        for lines, cut, warps in self._states():
            coil_images = hybrid[..., lines] @ line_basis(lines, len(self.measured)).mH
            image = (self.maps.conj() * coil_images).sum(0)
            for warp in reversed(warps):
                image = warp.adjoint(image)
            if cut:
                slab += cut.adjoint(image)
            else:
                slab[self.slab_depth // 2] += image
        return slab

    def _states(self) -> Iterator[tuple[Tensor, Operator | None, list[Operator]]]:
        """Each distinct motion state: its lines, its cut through the slab, and its warps."""
        shape, device = self.maps.shape[1:], self.maps.device
        lines_of = defaultdict(list)
        states = self.motion.states().tolist()
        for line in self.measured.nonzero()[:, 0].tolist():
            lines_of[tuple(states[line])].append(line)
        for state, lines in lines_of.items():
            pose, through_plane, weight = state[:3], state[3:6], state[6]
            cut, warps = None, []
            if any(through_plane):
                slab_spacing = (self.slab_step, *self.spacing)
                cut = oblique_slice(through_plane, (self.slab_depth, *shape), slab_spacing, device)
            if weight and self.motion.deformation is not None:
                warps.append(deformation_warp(weight * self.motion.deformation, self.spacing))
            if any(pose):
                warps.append(rigid_warp(pose, shape, self.spacing, self.resampling, device))
            yield torch.tensor(lines, device=device), cut, warps
