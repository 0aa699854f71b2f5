"""Whitening weighs the coils anew, which shades their combined image. This takes that back."""

import torch
from torch import Tensor

from mocobench.physics.fourier import centred_axis, ifft

# Coils vary slowly, so this many samples either way of the centre show them.
RADIUS = 32


def unshading(kspace: Tensor, whitening: Tensor) -> Tensor:
    """(readout, phase): what the magnitudes of whitened (coil, readout, phase) data have lost."""
    rows, lines = (centred_axis(length).abs() for length in kspace.shape[1:])
    # Beyond the first line that is missing, the image would fold.
    unbroken = torch.where(kspace.ne(0).any(1).any(0), RADIUS, lines).min().clamp(1, RADIUS)
    images = ifft(kspace * _hann(rows / RADIUS)[:, None] * _hann(lines / unbroken))
    images /= torch.view_as_real(images).abs().max().clamp_min(1e-30)
    plain = torch.tensordot(whitening.inverse(), images, 1)
    return (_power(plain) / _power(images)).sqrt()


def _hann(distances: Tensor) -> Tensor:
    return torch.cos(torch.pi / 2 * distances.clamp_max(1)).square()


def _power(images: Tensor) -> Tensor:
    return (images.real.square() + images.imag.square()).sum(0).clamp_min(1e-30)
