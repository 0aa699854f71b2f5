"""The centred, orthonormal Fourier transform. The centre of an axis of length n is n // 2."""

from collections.abc import Sequence

import torch
from torch import Tensor

PLANE = (-2, -1)


def last_axes(count: int) -> tuple[int, ...]:
    """The `dim` that transforms whole images of `count` dimensions."""
    return tuple(range(-count, 0))


def fft(image: Tensor, dim: tuple[int, ...] = PLANE) -> Tensor:
    spectrum = torch.fft.fftn(torch.fft.ifftshift(image, dim), dim=dim, norm="ortho")
    return torch.fft.fftshift(spectrum, dim)


def ifft(kspace: Tensor, dim: tuple[int, ...] = PLANE) -> Tensor:
    image = torch.fft.ifftn(torch.fft.ifftshift(kspace, dim), dim=dim, norm="ortho")
    return torch.fft.fftshift(image, dim)


def centred_axis(length: int, device: torch.device | None = None) -> Tensor:
    """Each sample's distance from the centre, in samples."""
    return torch.arange(length, device=device) - length // 2


def line_basis(lines: Tensor, length: int, dtype: torch.dtype = torch.complex64) -> Tensor:
    """The (phase, line) matrix B with `image @ B == fft(image, dim=(-1,))[..., lines]`."""
    turns = torch.outer(centred_axis(length, lines.device), lines - length // 2) % length
    return (torch.exp(turns.double() * (-2j * torch.pi / length)) / length**0.5).to(dtype)


def resize_centred(array: Tensor, shape: Sequence[int]) -> Tensor:
    """Crop or zero-pad the last axes to `shape`, so that the centre stays the centre."""
    margins: list[int] = []
    for old, new in zip(array.shape[::-1][: len(shape)], shape[::-1], strict=True):
        before = new // 2 - old // 2
        margins += [before, new - old - before]
    return torch.nn.functional.pad(array, margins)
