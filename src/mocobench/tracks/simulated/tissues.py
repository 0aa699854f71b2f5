"""What a still image does not show, guessed from its brightness: T2, and phase at borders."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from mocobench.physics.fourier import fft, ifft
from mocobench.physics.geometry import Spacing, pixel_axes

SOLID_T2_MS = 90.0
FLUID_T2_MS = 1500.0
# The brightness, over that of typical tissue, at which a pixel holds no fluid, and only fluid.
BRIGHT_FLUID = (1.3, 2.3)
DARK_FLUID = (0.7, 0.3)
BORDER_MM = 0.7


@dataclass(frozen=True)
class Decay:
    """Tissues whose signals fall, each at its own rate, along an echo train."""

    shares: Tensor
    """(tissue, slice, readout, phase): each pixel's parts, which add up to 1."""
    gains: Tensor
    """(tissue, phase): the signal on each line, over that at the centre of k-space."""


def fluid_is_dark(contrast: str) -> bool:
    return contrast.upper().startswith(("T1", "FLAIR"))


def tissue_decay(slab: Tensor, contrast: str, times: np.ndarray) -> Decay:
    """`times` (phase,) count in ms from the central line, whose contrast the slab shows."""
    none, only = DARK_FLUID if fluid_is_dark(contrast) else BRIGHT_FLUID
    fluid = ((_brightness(slab) - none) / (only - none)).clamp(0, 1)
    gains = np.exp(-times / np.array([[SOLID_T2_MS], [FLUID_T2_MS]]))
    return Decay(torch.stack([1 - fluid, fluid]), torch.from_numpy(gains).to(fluid))


def rough_phase(image: Tensor, spacing: Spacing, rng: Generator) -> Tensor:
    """(readout, phase) angles, with a mean of 0 and a spread of 1 over the signal.

    They are the dipole field of a susceptibility that differs between tissues, and more in air.
    """
    brightness = _brightness(image[None])[0]
    air = (1 - brightness / 0.3).clamp_min(0)
    susceptibility = brightness.clamp_max(2) * float(rng.choice([-1, 1])) + 3 * air
    steps = tuple(2 * np.pi / (n * step) for n, step in zip(image.shape, spacing, strict=True))
    rows, columns = pixel_axes(image.shape, steps, image.device)
    squared = rows**2 + columns**2
    # The main field leans out of the slice's normal, since no slice is truly axial.
    lean, bearing = np.sin(rng.uniform(0.2, 0.6)), rng.uniform(0, np.pi)
    along_field = lean * (np.cos(bearing) * rows + np.sin(bearing) * columns)
    dipole = 1 / 3 - along_field**2 / squared.clamp_min(1e-12)
    field = ifft(fft(susceptibility) * dipole * torch.exp(-squared * BORDER_MM**2 / 2)).real
    weights = brightness / brightness.sum()
    field = field - (weights * field).sum()
    return field / (weights * field**2).sum().sqrt().clamp_min(1e-3)


def _brightness(slab: Tensor) -> Tensor:
    """Magnitudes over that of typical tissue in the middle slice."""
    magnitudes = slab.abs()
    middle = magnitudes[len(slab) // 2]
    return magnitudes / middle[middle > middle.mean() / 2].median()
