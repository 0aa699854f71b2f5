"""Coil sensitivity maps. Their root-sum-of-squares is 1 at every pixel."""

import torch
from torch import Tensor
from torch.nn import functional

from mocobench.physics.fourier import centred_axis, fft, ifft, resize_centred
from mocobench.physics.solvers import conjugate_gradient

CALIBRATION_SIZE = 48
# Covariances grow with the square of the coils, so larger arrays are mixed down to this many.
MOST_COILS = 32


def normalise(maps: Tensor) -> Tensor:
    return maps / torch.linalg.vector_norm(maps, dim=0).clamp_min(1e-12)


def ring_maps(coils: int, shape: tuple[int, int]) -> Tensor:
    """(coil, readout, phase) maps of receivers on a ring, falling off as the field of a wire."""
    if coils == 1:
        return torch.ones(1, *shape, dtype=torch.complex64)
    readout, phase = (2 * centred_axis(length) / length for length in shape)
    receivers = 1.5 * torch.exp(2j * torch.pi * torch.arange(coils) / coils)[:, None, None]
    offsets = readout[:, None] + 1j * phase - receivers
    return normalise(receivers / offsets / offsets.abs())


def estimate_maps(kspace: Tensor, measured: Tensor) -> Tensor:
    """Estimate (coil, readout, phase) maps from the centre of k-space, as Walsh et al. do.

    Each pixel's map is the main eigenvector of the coil covariance around it. Phase is taken
    relative to the strongest virtual coil, so that the combined image keeps the object's phase.
    """
    if len(kspace) == 1:
        return torch.ones_like(kspace)
    height, width = kspace.shape[1:]
    small = (min(height, 2 * CALIBRATION_SIZE), min(width, 2 * CALIBRATION_SIZE))
    images = ifft(resize_centred(kspace * _calibration_window(measured, height), small))
    images = images / images.abs().max().clamp_min(1e-30)
    if len(images) > MOST_COILS:
        mixtures = strongest_mixtures(images, MOST_COILS)
        maps = torch.tensordot(mixtures, _main_vectors(torch.tensordot(mixtures.mH, images, 1)), 1)
    else:
        maps = _main_vectors(images)
    parts = torch.stack([maps.real, maps.imag])
    parts = functional.interpolate(parts, (height, width), mode="bicubic")
    return normalise(torch.complex(parts[0], parts[1]))


def strongest_mixtures(data: Tensor, count: int) -> Tensor:
    """(coil, virtual coil): the `count` mixtures that hold most of `data` (coil, ...), in order."""
    samples = data.flatten(1)
    return torch.linalg.eigh(samples @ samples.mH).eigenvectors.flip(1)[:, :count]


def _main_vectors(images: Tensor) -> Tensor:
    coils = len(images)
    products = (images[:, None] * images.conj()).flatten(0, 1)
    local = torch.complex(
        *(functional.avg_pool2d(part, 5, 1, 2) for part in (products.real, products.imag))
    )
    covariance = local.unflatten(0, (coils, coils)).permute(2, 3, 0, 1)
    virtual_coil = torch.linalg.eigh(covariance.sum((0, 1))).eigenvectors[:, -1]
    # Power iteration keeps the phase of each map relative to its start.
    maps = virtual_coil[:, None, None].expand_as(images)
    for _ in range(8):
        maps = torch.einsum("hwcd,dhw->chw", covariance, maps) + 1e-9 * maps
        maps = normalise(maps)
    return maps


def combine(kspace: Tensor, maps: Tensor, measured: Tensor) -> Tensor:
    """The (readout, phase) image of a still object, by SENSE where lines were left out."""
    image = (maps.conj() * ifft(kspace)).sum(0)
    if len(kspace) == 1 or not has_gaps(measured):
        return image

    def normal(estimate: Tensor) -> Tensor:
        return (maps.conj() * ifft(measured * fft(maps * estimate, (-1,)), (-1,))).sum(0)

    return conjugate_gradient(normal, image, image, steps=10)


def has_gaps(measured: Tensor) -> bool:
    return bool((measured.nonzero()[:, 0].diff() > 1).any())


def _calibration_window(measured: Tensor, height: int) -> Tensor:
    """A Hann window over the central block of k-space in which every line was measured."""
    readout, phase = (centred_axis(n, measured.device).abs() for n in (height, len(measured)))
    radius = (
        torch.where(measured, CALIBRATION_SIZE // 2, phase).min().clamp(1, CALIBRATION_SIZE // 2)
    )
    along_readout, along_phase = (
        torch.cos(torch.pi / 2 * (axis / radius).clamp_max(1)) ** 2 for axis in (readout, phase)
    )
    return torch.outer(along_readout, along_phase)
