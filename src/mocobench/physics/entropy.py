"""Gradient entropy: low for an image with few, sharp edges, and high for one with ghosts."""

import torch
from torch import Tensor
from torch.nn import functional

_FLOOR = 1e-24


def gradient_entropy(image: Tensor) -> Tensor:
    """−Σ g·log g with g = |∂₁x| + |∂₂x|, of a real or complex (readout, phase) image.

    Differences are forward ones, and zero past the last pixel. The value depends on the image's
    scale, so divide by the peak first to compare images.
    """
    parts = torch.stack([image.real, image.imag]) if image.is_complex() else image[None]
    down, across = (_length(parts.diff(dim=axis)) for axis in (1, 2))
    edges = functional.pad(down, (0, 0, 0, 1)) + functional.pad(across, (0, 1))
    return -(edges * (edges + _FLOOR).log()).sum()


def _length(parts: Tensor) -> Tensor:
    """The modulus, faster than a complex `abs`. The floor gives flat regions a zero gradient."""
    return ((parts * parts).sum(0) + _FLOOR).sqrt()
