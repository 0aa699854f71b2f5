"""Fitting an image network and a motion network to one scan. The caller supplies the loss."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from mocobench.core.scan import Result, Scan
from mocobench.denormals import flushed_denormals
from mocobench.errors import UserError
from mocobench.inr.backends import choose_backend
from mocobench.inr.network import image_architecture, motion_architecture
from mocobench.kernels.bilinear import warp
from mocobench.physics.entropy import gradient_entropy
from mocobench.physics.fourier import fft, ifft
from mocobench.physics.groups import Groups

PEAK_PER_PIXEL = 16_000 / 320**2
"""The release scales 320 × 320 k-space to a peak of 16,000. This keeps the image's brightness,
and with it the balance of the loss's terms, the same at every size."""

Loss = Callable[[Tensor, Tensor, float], Tensor]
"""Takes predicted and measured k-space (readout, phase), as from an unnormalised FFT, and the
share of the steps that are done."""


@dataclass(frozen=True)
class InrSettings:
    steps: int
    learning_rate: float
    entropy_weight: float
    levels: int
    log2_table_size: int
    backend: str
    hash_finest: bool = True

    def __post_init__(self) -> None:
        if self.steps < 1 or not self.learning_rate > 0 or not self.entropy_weight >= 0:
            raise UserError(
                "Set steps and learning_rate above 0 and entropy_weight to 0 or more, not "
                f"{self.steps}, {self.learning_rate} and {self.entropy_weight}."
            )


def entropy_decay(step: int, steps: int) -> float:
    """The release's schedule, stretched from its 200 steps to any number.

    It stays at 1 for the first half, and then halves after each step but every twentieth.
    """
    return 0.5 ** sum(done % 20 != 0 for done in range(101, step * 200 // steps))


def mean_square(difference: Tensor, dim: int | None = None) -> Tensor:
    """The mean of |z|², without the square root that `abs` would take."""
    return (difference * difference.conj()).real.mean(dim)


class InrFit:
    """The two networks, and the scan that they are to explain."""

    def __init__(self, scan: Scan, groups: Groups, loss: Loss, settings: InrSettings) -> None:
        self.scan, self.groups, self.loss, self.settings = scan, groups, loss, settings
        self.kspace = scan.single_coil().to(torch.complex64)
        self.measured = scan.measured
        self.peak = self.kspace.abs().max()
        self.target = self.kspace / self.peak * (PEAK_PER_PIXEL * self.kspace.numel())
        self.fft_gain = self.kspace.numel() ** 0.5

        shape = tuple(self.kspace.shape)
        size = (settings.levels, settings.log2_table_size, settings.hash_finest)
        self.backend, build = choose_backend(settings.backend, self.kspace.device)
        self.image_network, self.motion_network = (
            build(each, each.initial_parameters().to(self.kspace.device), settings.learning_rate)
            for each in (
                image_architecture(shape, *size),
                motion_architecture((groups.count, *shape), *size),
            )
        )

    def predict(self, image: Tensor, fields: Tensor) -> Tensor:
        """Clean lines come from the image's spectrum, and each group's from its warped image's."""
        predicted = self.groups.spectrum(image, warp(image, fields)) * self.fft_gain
        return torch.where(self.measured, predicted, self.target)

    def step(self, step: int) -> Tensor:
        """Update both networks, and return the loss that they had."""
        parts = self.image_network.forward().requires_grad_()
        fields = self.motion_network.forward().requires_grad_()
        with torch.enable_grad():
            image, steps = torch.view_as_complex(parts), self.settings.steps
            loss = self.loss(self.predict(image, fields), self.target, step / steps)
            if weight := self.settings.entropy_weight * entropy_decay(step, steps):
                loss = loss + weight * gradient_entropy(image)
        for_parts, for_fields = torch.autograd.grad(loss, (parts, fields))
        self.image_network.update(for_parts)
        self.motion_network.update(for_fields)
        return loss.detach()

    def result(self) -> Result:
        scale = self.peak / (PEAK_PER_PIXEL * self.fft_gain)
        image = torch.view_as_complex(self.image_network.forward()) * scale
        # Nothing constrains the image on lines that were not measured, so they stay as they came.
        image = ifft(torch.where(self.measured, fft(image), self.kspace))
        millimetres = (torch.tensor(image.shape) - 1) / 2 * torch.tensor(self.scan.spacing)
        fields = self.motion_network.forward().flip(-1) * millimetres.to(image.device)
        fields = fields.permute(0, 3, 1, 2).contiguous()
        return Result(image, fields=fields, groups=self.groups.of_line, backend=self.backend)


def fit_inr(scan: Scan, mask: Tensor, loss: Loss, settings: InrSettings) -> Result:
    """Minimise `loss` plus a decaying gradient entropy, and return the image network's image."""
    groups = Groups(mask, scan.measured)
    if not groups.count or not scan.kspace.any():
        return Result(scan.image())
    with flushed_denormals():
        fitting = InrFit(scan, groups, loss, settings)
        for step in range(settings.steps):
            fitting.step(step)
        return fitting.result()
