"""What a method is given, and what it returns.

A "grid" below is the phase-encode grid: (phase,) in 2D, and (phase, partition) in 3D.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from mocobench.errors import UserError
from mocobench.physics.coils import combine, estimate_maps
from mocobench.physics.encoding import MotionEncoding
from mocobench.physics.fourier import fft, ifft, last_axes, resize_centred
from mocobench.physics.geometry import Spacing

# So many samples a side show where the head lies.
OUTLINE = 48
# The k-space of a magnitude image gives that image back, with no more phase than rounding adds.
MOST_IMAGINARY = 1e-5


@dataclass(frozen=True)
class Scan:
    """One slice or one volume, with only what a scanner would give."""

    kspace: Tensor
    """Complex (coil, readout, *grid), centred, from an orthonormal FFT."""
    shots: Tensor
    """(*grid): the shot that acquired each line, counted in time, or -1 if none did."""
    spacing: Spacing = ()
    """Pixel size in mm along each axis of the image. Left out, it is 1 mm."""
    echoes: Tensor | None = None
    """(*grid): each line's place in its shot's train, from 0, or -1. None if nothing says."""
    order_known: bool = True
    """Whether `shots` and `echoes` were recorded, and not guessed or inferred from the data."""
    companions: Mapping[str, Tensor] = field(default_factory=dict)
    """Other magnitude images of the same head, by name, each on a scale of its own."""

    def __post_init__(self) -> None:
        _check_axes(self.kspace)
        object.__setattr__(self, "spacing", tuple(self.spacing) or (1.0,) * self.dimensions)
        if len(self.spacing) != self.dimensions:
            raise UserError(f"Give {self.dimensions} pixel sizes as spacing, not {self.spacing}.")
        for name, lines in {"shots": self.shots, "echoes": self.echoes}.items():
            if lines is not None and lines.shape != self.shape[1:]:
                raise UserError(
                    f"The {name} have shape {tuple(lines.shape)}. Give one for each line of "
                    f"k-space: shape {self.shape[1:]}."
                )

    @classmethod
    def from_kspace(cls, kspace: Tensor | np.ndarray, spacing: Spacing = ()) -> Scan:
        """A scan taken to be acquired line by line, in order. Lines of zeros were not measured."""
        if isinstance(kspace, np.ndarray):
            kspace = torch.from_numpy(kspace.astype(np.complex64, "C"))
        _check_axes(kspace)
        measured = kspace.ne(0).any(dim=0).any(dim=0)
        shots = torch.where(measured, measured.flatten().cumsum(0).view_as(measured) - 1, -1)
        return cls(kspace, shots, spacing, shots.clamp_max(0), order_known=False)

    @property
    def shape(self) -> tuple[int, ...]:
        """Of the image: (readout, *grid)."""
        return tuple(self.kspace.shape[1:])

    @property
    def dimensions(self) -> int:
        return len(self.shape)

    @property
    def measured(self) -> Tensor:
        """(*grid): the lines that were acquired."""
        return self.shots >= 0

    @property
    def is_multishot(self) -> bool:
        """Whether any shot acquired several lines."""
        return len(self.shots[self.measured].unique()) < int(self.measured.sum())

    @property
    def holds_magnitudes(self) -> bool:
        """Whether its k-space was computed from a magnitude image, and not measured."""
        if self.order_known or len(self.kspace) > 1 or not self.measured.any():
            return False
        image = ifft(self.kspace[0], last_axes(self.dimensions))
        return bool(image.imag.norm() < MOST_IMAGINARY * image.norm())

    @cached_property
    def coil_maps(self) -> Tensor:
        """(coil, readout, *grid) sensitivities, estimated from this scan, motion and all."""
        return estimate_maps(self.kspace, self.measured)

    def image(self) -> Tensor:
        """The uncorrected complex image (readout, *grid)."""
        return combine(self.kspace, self.coil_maps, self.measured)

    def single_coil(self) -> Tensor:
        """(readout, *grid) k-space of the coils combined with their phase kept."""
        if len(self.kspace) == 1:
            return self.kspace[0]
        return fft(self.image(), last_axes(self.dimensions))

    def encoding(self, poses: Tensor, maps: Tensor | None = None) -> MotionEncoding:
        """How this scan records a head in `poses` (*grid, 3 or 6), by default with `coil_maps`."""
        maps = self.coil_maps if maps is None else maps
        centre = resize_centred(self.kspace, [min(length, OUTLINE) for length in self.shape])
        outline = torch.linalg.vector_norm(ifft(centre, last_axes(self.dimensions)), dim=0)
        return MotionEncoding(poses, maps, self.measured, self.spacing, signal=outline)

    def to(self, device: torch.device | str) -> Scan:
        """A copy on `device` that shares no memory with this scan."""
        return replace(
            self,
            kspace=self.kspace.to(device, copy=True),
            shots=self.shots.to(device, copy=True),
            echoes=None if self.echoes is None else self.echoes.to(device, copy=True),
            companions={name: x.to(device, copy=True) for name, x in self.companions.items()},
        )


@dataclass(frozen=True)
class Result:
    """A corrected image, with whatever else the method estimated on the way."""

    image: Tensor
    """Real or complex (readout, *grid), on the scale of the input."""
    poses: Tensor | None = None
    """(*grid, 3 or 6): each line's rigid pose, as in `Motion.poses`."""
    mask: Tensor | None = None
    """(*grid): the lines found to be corrupted."""
    fields: Tensor | None = None
    """(group, axis, readout, *grid) in mm: the moved image at r is the still one at r + field."""
    groups: Tensor | None = None
    """(*grid): the field that each line belongs to, or -1 for none."""
    backend: str = ""
    """The implementation that ran, where a method has several."""
    shots: Tensor | None = None
    """(*grid): the order that the method worked with, as in `Scan.shots`."""


def _check_axes(kspace: Tensor) -> None:
    if kspace.ndim not in (3, 4):
        raise UserError(
            f"The k-space has shape {tuple(kspace.shape)}. Give it the axes (coil, readout, "
            "phase), and a last one of partitions in 3D."
        )
