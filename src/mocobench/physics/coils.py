"""Coil sensitivity maps. Their root-sum-of-squares is 1 at every pixel."""

from functools import reduce

import torch
from torch import Tensor
from torch.nn import functional

from mocobench.physics.fourier import centred_axis, fft, ifft, last_axes, resize_centred
from mocobench.physics.solvers import conjugate_gradient

# The samples a side that maps come from, by dimensions. A volume's covariances need the memory.
CALIBRATION_SIZE = {2: 48, 3: 24}
# Covariances grow with the square of the coils, so larger arrays are mixed down to this many.
MOST_COILS = 32


def normalise(maps: Tensor) -> Tensor:
    # Several times as fast as a norm of complex numbers.
    return maps / (maps * maps.conj()).real.sum(0).sqrt().clamp_min(1e-12)


def ring_maps(coils: int, shape: tuple[int, int]) -> Tensor:
    """(coil, readout, phase) maps of receivers on a ring, falling off as the field of a wire."""
    if coils == 1:
        return torch.ones(1, *shape, dtype=torch.complex64)
    readout, phase = (2 * centred_axis(length) / length for length in shape)
    receivers = 1.5 * torch.exp(2j * torch.pi * torch.arange(coils) / coils)[:, None, None]
    offsets = readout[:, None] + 1j * phase - receivers
    return normalise(receivers / offsets / offsets.abs())


def estimate_maps(kspace: Tensor, measured: Tensor) -> Tensor:
    """Estimate (coil, readout, *grid) maps from the centre of k-space, as Walsh et al. do.

    Each pixel's map is the main eigenvector of the coil covariance around it. Phase is taken
    relative to the strongest virtual coil, so that the combined image keeps the object's phase.
    """
    if len(kspace) == 1:
        return torch.ones_like(kspace)
    shape = tuple(kspace.shape[1:])
    size = CALIBRATION_SIZE[len(shape)]
    small = tuple(min(length, 2 * size) for length in shape)
    window = _calibration_window(measured, small, size // 2)
    images = ifft(resize_centred(kspace, small) * window, last_axes(len(shape)))
    images = images / images.abs().max().clamp_min(1e-30)
    if len(images) > MOST_COILS:
        mixtures = strongest_mixtures(images, MOST_COILS)
        maps = torch.tensordot(mixtures, _main_vectors(torch.tensordot(mixtures.mH, images, 1)), 1)
    else:
        maps = _main_vectors(images)
    return normalise(_enlarge(maps, shape))


def strongest_mixtures(data: Tensor, count: int) -> Tensor:
    """(coil, virtual coil): the `count` mixtures that hold most of `data` (coil, ...), in order."""
    samples = data.flatten(1)
    return torch.linalg.eigh(samples @ samples.mH).eigenvectors.flip(1)[:, :count]


def _main_vectors(images: Tensor) -> Tensor:
    coils = len(images)
    # With the coils last, both the mean and the iteration run several times as fast.
    pixels = images.movedim(0, -1).contiguous()
    products = torch.view_as_real(pixels[..., None] * pixels[..., None, :].conj()).flatten(-3)
    local = _local_mean(products[None].movedim(-1, 1)).movedim(1, -1)
    covariance = torch.view_as_complex(local.reshape(-1, coils, coils, 2).contiguous())
    virtual_coil = torch.linalg.eigh(covariance.sum(0)).eigenvectors[:, -1]
    # Power iteration keeps the phase of each map relative to its start.
    maps = virtual_coil[:, None].expand(-1, len(covariance))
    for _ in range(8):
        maps = torch.einsum("pcd,dp->cp", covariance, maps) + 1e-9 * maps
        maps = normalise(maps)
    return maps.unflatten(1, images.shape[1:])


def _local_mean(images: Tensor) -> Tensor:
    if images.ndim == 4:
        return functional.avg_pool2d(images, 5, 1, 2)
    # avg_pool3d refuses a volume thinner than its window, unless that is padded first.
    return functional.avg_pool3d(functional.pad(images, (1,) * 6), 3, 1)


def _enlarge(maps: Tensor, shape: tuple[int, ...]) -> Tensor:
    if len(shape) == 2:
        parts = functional.interpolate(torch.stack([maps.real, maps.imag]), shape, mode="bicubic")
        return torch.complex(parts[0], parts[1])
    # Linear, one axis at a time. `interpolate` would shift such coarse maps by several voxels.
    for small, length in zip(maps.shape[1:], shape, strict=True):
        coarse = centred_axis(small, maps.device)
        fine = (centred_axis(length, maps.device) * (small / length)).clamp(coarse[0], coarse[-1])
        weights = (1 - (coarse[:, None] - fine).abs()).clamp_min(0)
        maps = maps.movedim(1, -1) @ weights.to(maps)
    return maps


def combine(kspace: Tensor, maps: Tensor, measured: Tensor) -> Tensor:
    """The (readout, *grid) image of a still object, by SENSE where lines were left out."""
    grid = last_axes(measured.ndim)
    image = (maps.conj() * ifft(kspace, last_axes(measured.ndim + 1))).sum(0)
    if len(kspace) == 1 or not has_gaps(measured):
        return image

    def normal(estimate: Tensor) -> Tensor:
        return (maps.conj() * ifft(measured * fft(maps * estimate, grid), grid)).sum(0)

    return conjugate_gradient(normal, image, image, steps=10)


def has_gaps(measured: Tensor) -> bool:
    """Whether a line was left out between two that were measured, along any phase-encode axis."""
    rows = (functional.pad(measured.movedim(axis, -1), (1, 0)) for axis in range(measured.ndim))
    return any(bool((row[..., 1:] & ~row[..., :-1]).sum(-1).max() > 1) for row in rows)


def _calibration_window(measured: Tensor, shape: tuple[int, ...], widest: int) -> Tensor:
    """A Hann window over the central block of k-space in which every line was measured."""

    def distances(lengths: tuple[int, ...]) -> tuple[Tensor, ...]:
        axes = (centred_axis(length, measured.device).abs() for length in lengths)
        return torch.meshgrid(*axes, indexing="ij")

    from_centre = reduce(torch.maximum, distances(measured.shape))
    radius = torch.where(measured, widest, from_centre).min().clamp(1, widest)
    halves = (torch.cos(torch.pi / 2 * (axis / radius).clamp_max(1)) for axis in distances(shape))
    return reduce(torch.mul, (half**2 for half in halves))
