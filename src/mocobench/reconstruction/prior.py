"""What images of heads look like: empty around the head, smooth along edges, and smooth in phase.

The prior is Gaussian, with variances that are measured around each pixel of the current estimate.
Where a scan breaks an assumption, the variance grows and the assumption lets go.
"""

import torch
from torch import Tensor

DIRECTIONS = ((1, 0), (0, 1), (1, 1), (1, -1))
EDGE_WEIGHT = 0.15
SUPPORT_WEIGHT = 0.2
PHASE_WEIGHT = 0.5
EDGE_WINDOW = 1.0
SUPPORT_WINDOW = 2.0
PHASE_WINDOW = 1 / 40
FLOOR = 1.0


class Prior:
    def __init__(self, image: Tensor, noise: float) -> None:
        floor = FLOOR * noise
        differences = torch.stack([image - image.roll(step, (0, 1)) for step in DIRECTIONS])
        edges = EDGE_WEIGHT / (smooth(power(differences), EDGE_WINDOW) + floor)
        self.edges = edges[..., None].expand(-1, -1, -1, 2).contiguous()
        # Squaring makes the phase blind to sign, which ringing flips.
        axis = torch.exp(1j * smooth(image.square(), PHASE_WINDOW * max(image.shape)).angle())
        aligned = (image.square() * axis.conj()).real
        parts = torch.stack([power(image) + aligned, power(image) - aligned])
        along, across = smooth(parts, SUPPORT_WINDOW).clamp_min(0) + floor
        along, across = SUPPORT_WEIGHT / along, PHASE_WEIGHT / across
        self.direct, self.mirrored = (along + across) / 2 + 0j, (along - across) / 2 * axis

    def gradient(self, image: Tensor) -> Tensor:
        """Half the gradient of the energy: a symmetric map, linear over the real numbers."""
        total = torch.view_as_real(self.direct * image + self.mirrored * image.conj())
        parts = torch.view_as_real(image)
        for (down, across), weights in zip(DIRECTIONS, self.edges, strict=True):
            flow = (parts - parts.roll((down, across), (0, 1))).mul_(weights)
            total.add_(flow).sub_(flow.roll((-down, -across), (0, 1)))
        return torch.view_as_complex(total)


def roughness(image: Tensor, noise: float) -> float:
    """The mean log variance of edges. Ghosts, ringing and blur all raise it."""
    differences = torch.stack([image - image.roll(step, (0, 1)) for step in DIRECTIONS])
    return float((smooth(power(differences), EDGE_WINDOW) + 4 * noise).log().mean())


def power(values: Tensor) -> Tensor:
    return values.real.square() + values.imag.square()


def smooth(images: Tensor, width: float) -> Tensor:
    """A periodic Gaussian blur of the last two axes, `width` pixels in standard deviation."""
    if images.is_complex():
        return torch.complex(smooth(images.real, width), smooth(images.imag, width))
    kernels = []
    for length in images.shape[-2:]:
        distances = torch.fft.fftfreq(length, 1 / length, device=images.device)
        kernels.append(torch.softmax(-0.5 * (distances / width) ** 2, 0))
    response = torch.outer(torch.fft.fft(kernels[0]).real, torch.fft.rfft(kernels[1]).real)
    return torch.fft.irfft2(torch.fft.rfft2(images) * response, images.shape[-2:])
