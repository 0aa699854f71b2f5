"""The forward model of a scan in motion: y = Σₜ exp(iφₜ) Mₜ F S Uₜ Dₜ x."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

import torch
from torch import Tensor

from mocobench.core.motion import Motion
from mocobench.physics.fourier import fft, ifft, line_basis
from mocobench.physics.geometry import Spacing
from mocobench.tracks.simulated.tissues import Decay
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
    The head decays (Dₜ) and moves (Uₜ), and the coils (S) do not.
    """

    motion: Motion
    maps: Tensor
    measured: Tensor
    spacing: Spacing
    resampling: Interpolation | Literal["exact"] = "exact"
    slab_depth: int = 1
    slab_step: float = 1.0
    decay: Decay | None = None

    def forward(self, slab: Tensor) -> Tensor:
        kspace = self._encode(slab)
        return kspace if self.motion.phases is None else kspace * torch.exp(1j * self.motion.phases)

    def adjoint(self, kspace: Tensor) -> Tensor:
        if self.motion.phases is not None:
            kspace = kspace * torch.exp(-1j * self.motion.phases)
        hybrid = ifft(kspace, (-2,))
        slab = kspace.new_zeros(self.slab_depth, *kspace.shape[1:])
        for lines, cut, warps in self._states():
            depth, basis = self._depth(cut), line_basis(lines, len(self.measured))
            for share, gains in self._tissues(lines, depth):
                image = (self.maps.conj() * (gains * hybrid[..., lines] @ basis.mH)).sum(0)
                for warp in reversed(warps):
                    image = warp.adjoint(image)
                slab[depth] += share * (cut.adjoint(image) if cut else image)
        return slab

    def still_image(self, slab: Tensor) -> Tensor:
        """What the same sequence shows of a head at rest, with every line and no error of phase."""
        if self.decay is None:
            return slab[self.slab_depth // 2]
        at_rest = Motion(torch.zeros_like(self.motion.poses))
        ideal = replace(self, motion=at_rest, measured=torch.ones_like(self.measured))
        coil_images = ifft(ideal.forward(slab))
        # Decay carries signal to where other coils are strong, so the maps give only the phase.
        phase = (self.maps.conj() * coil_images).sum(0).angle()
        return torch.polar(coil_images.abs().square().sum(0).sqrt(), phase)

    def _encode(self, slab: Tensor) -> Tensor:
        uniform = len(self.maps) == 1 and bool(self.maps.eq(1).all())
        is_plain = self.resampling == "exact" and self.decay is None
        # With no coil to move under, a rigid head only moves the samples in k-space.
        if uniform and is_plain and self.motion.is_rigid_in_plane:
            image = slab[self.slab_depth // 2]
            moved = RigidSpectrum(self.motion.poses, image.shape, self.spacing).forward(image)
            return (torch.where(self.motion.mask, moved, fft(image)) * self.measured)[None]
        hybrid = torch.zeros_like(self.maps)
        for lines, cut, warps in self._states():
            depth = self._depth(cut)
            for share, gains in self._tissues(lines, depth):
                image = slab[depth] if self.decay is None else share * slab[depth]
                for step in [cut, *warps] if cut else warps:
                    image = step.forward(image)
                coil_images = image[None] if uniform else self.maps * image
                hybrid[..., lines] += gains * _read_lines(coil_images, lines)
        return fft(hybrid, (-2,))

    def _depth(self, cut: Operator | None) -> slice | int:
        """The part of the slab that a state sees."""
        return slice(None) if cut else self.slab_depth // 2

    def _tissues(
        self, lines: Tensor, depth: slice | int
    ) -> Iterable[tuple[Tensor | float, Tensor | float]]:
        """Each tissue's share of the pixels, and its gain on `lines`."""
        if self.decay is None:
            return [(1.0, 1.0)]
        shares, gains = self.decay.shares[:, depth], self.decay.gains[:, lines]
        if len(lines) == 1:  # At one echo the tissues add up to one image, which is moved once.
            return [(torch.tensordot(gains[:, 0], shares, 1), 1.0)]
        return zip(shares, gains, strict=True)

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


def _read_lines(images: Tensor, lines: Tensor) -> Tensor:
    """The Fourier transform along the phase axis, on `lines` alone."""
    if len(lines) >= MANY_LINES:
        return fft(images, (-1,))[..., lines]
    return images @ line_basis(lines, images.shape[-1])
