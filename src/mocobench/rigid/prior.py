"""What images of heads look like: empty around the head, smooth along edges, and smooth in phase.

The prior is Gaussian, with variances that are measured around each pixel of the current estimate.
Where a scan breaks an assumption, the variance grows and the assumption lets go.
"""

from typing import NamedTuple

import torch
from torch import Tensor

# Steps to the neighbours of a pixel, each pair once.
DIRECTIONS = ((1, 0), (0, 1), (1, 1), (1, -1))
# Phase is taken to be smooth over this share of the field of view.
PHASE_WINDOW = 1 / 40


class Emphasis(NamedTuple):
    """The weight of each term, and the width in pixels over which variances are measured."""

    edges: float
    support: float
    phase: float
    window: float


# Strong edges, judged pixel by pixel, best tell a sharp image from a blurred one.
FOCUSING = Emphasis(edges=0.25, support=0.2, phase=0.5, window=0.4)
# Phase predicts a missing line from its mirror image, while edges would smooth texture away.
FILLING = Emphasis(edges=0.1, support=0.2, phase=1.0, window=0.8)


class Prior:
    """No variance falls below `floor`, so detail weaker than that counts as noise."""

    def __init__(self, image: Tensor, floor: float, emphasis: Emphasis) -> None:
        self.emphasis = emphasis
        differences = torch.stack([image - image.roll(step, (0, 1)) for step in DIRECTIONS])
        self.edge_variances = smooth(power(differences), emphasis.window).clamp_min(0) + floor
        # Squaring makes the phase blind to sign, which ringing flips.
        squared = image * image
        width = PHASE_WINDOW * max(image.shape)
        axis = smooth(squared, width).sgn()
        # Smoothing bends a sloping phase at every edge. What that leaves over hardly slopes.
        axis *= smooth(squared * axis.conj(), width).sgn()
        aligned = (squared * axis.conj()).real
        parts = torch.stack([power(image) + aligned, power(image) - aligned])
        self.along, self.across = smooth(parts, 2 * emphasis.window).clamp_min(0) + floor

        along, across = emphasis.support / self.along, emphasis.phase / self.across
        self.direct, self.mirrored = (along + across) / 2 + 0j, (along - across) / 2 * axis
        edges = emphasis.edges / self.edge_variances
        self.edges = torch.stack([edges, edges], -1)

    def gradient(self, image: Tensor) -> Tensor:
        """Half the gradient of the quadratic form: symmetric, and linear over the real numbers."""
        total = torch.view_as_real(self.direct * image + self.mirrored * image.conj())
        parts = torch.view_as_real(image)
        for (down, across), weights in zip(DIRECTIONS, self.edges, strict=True):
            flow = (parts - parts.roll((down, across), (0, 1))).mul_(weights)
            total.add_(flow).sub_(flow.roll((-down, -across), (0, 1)))
        return torch.view_as_complex(total)

    def energy(self) -> Tensor:
        """The mean log variance, which reweighting lowers. Ghosts, ringing and blur raise it."""
        edges, support, phase, _ = self.emphasis
        pixels = support * self.along.log() + phase * self.across.log()
        return (edges * self.edge_variances.log().sum(0) + pixels / 2).mean()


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
