"""What a method is given, and what it returns."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from mocobench.physics.coils import combine, estimate_maps
from mocobench.physics.fourier import fft


@dataclass(frozen=True)
class Scan:
    """One slice, with only what a scanner would give."""

    kspace: Tensor
    """Complex (coil, readout, phase), centred, from an orthonormal FFT."""
    shots: Tensor
    """(phase,): the shot that acquired each line, counted in time, or -1 if none did."""
    spacing: tuple[float, float] = (1.0, 1.0)
    """Pixel size in mm along readout and phase."""

    @classmethod
    def from_kspace(cls, kspace: Tensor, spacing: tuple[float, float] = (1.0, 1.0)) -> "Scan":
        """A scan acquired line by line, in order. Lines of zeros count as not measured."""
        measured = kspace.ne(0).any(dim=0).any(dim=0)
        return cls(kspace, torch.where(measured, measured.cumsum(0) - 1, -1), spacing)

    @property
    def measured(self) -> Tensor:
        """(phase,): the lines that were acquired."""
        return self.shots >= 0

    @property
    def is_multishot(self) -> bool:
        """Whether any shot acquired several lines."""
        return len(self.shots[self.measured].unique()) < int(self.measured.sum())

    @cached_property
    def coil_maps(self) -> Tensor:
        """(coil, readout, phase) sensitivities, estimated from this scan, motion and all."""
        return estimate_maps(self.kspace, self.measured)

    def image(self) -> Tensor:
        """The uncorrected complex image (readout, phase)."""
        return combine(self.kspace, self.coil_maps, self.measured)

    def single_coil(self) -> Tensor:
        """(readout, phase) k-space of the coils combined with their phase kept."""
        return self.kspace[0] if len(self.kspace) == 1 else fft(self.image())

    def to(self, device: torch.device | str) -> "Scan":
        """A copy on `device` that shares no memory with this scan."""
        return Scan(
            self.kspace.to(device, copy=True), self.shots.to(device, copy=True), self.spacing
        )


@dataclass(frozen=True)
class Result:
    """A corrected image, with whatever else the method estimated on the way."""

    image: Tensor
    """Real or complex (readout, phase), on the scale of the input."""
    poses: Tensor | None = None
    """(phase, 3): each line's rigid pose, as in `Motion.poses`."""
    mask: Tensor | None = None
    """(phase,): the lines found to be corrupted."""
    fields: Tensor | None = None
    """(group, 2, readout, phase) in mm: the moved image at r is the still one at r + field(r)."""
    groups: Tensor | None = None
    """(phase,): the field that each line belongs to, or -1 for none."""
    backend: str = ""
    """The implementation that ran, where a method has several."""
