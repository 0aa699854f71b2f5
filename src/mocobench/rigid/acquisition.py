"""What chosen lines of k-space record of a rigid head, and how that changes with its poses."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor

from mocobench.physics.geometry import pixel_axes
from mocobench.rigid.measurement import Measurement


class Acquisition(ABC):
    """Takes an image (readout, phase) to samples (line, coil, readout)."""

    samples: Tensor
    """The measured ones."""

    def __init__(self, data: Measurement, lines: Tensor, poses: Tensor, steps: Tensor) -> None:
        """`poses` is (line, 3). `steps` (readout,) is each sample's distance from the centre."""
        self.lines, self.poses, self.steps = lines, poses, steps
        self.shape, self.spacing = (height, width), spacing = data.shape, data.scan.spacing
        down, across = steps / height, (lines[:, None] - width // 2) / width
        self.frequencies = down, across
        """Along each axis, in cycles per pixel."""
        angles, aspect = poses[:, :1].deg2rad(), spacing[0] / spacing[1]
        cos, sin = angles.cos(), angles.sin()
        self.turned = cos * down + sin * aspect * across, cos * across - sin / aspect * down
        """The same, along the head's axes."""
        # A turn carries the corners of k-space beyond what the image can hold.
        in_band = self.turned[0].abs().maximum(self.turned[1].abs()) <= 0.5 + 0.5 / max(self.shape)
        is_recorded = (steps >= -(height // 2)) & (steps < height - height // 2)
        self.in_band = (in_band & is_recorded).float()[:, None]

    @abstractmethod
    def forward(self, image: Tensor) -> Tensor: ...

    @abstractmethod
    def adjoint(self, samples: Tensor) -> Tensor: ...

    @abstractmethod
    def better_maps(self, image: Tensor, residual: Tensor) -> Tensor:
        """Smooth maps that explain more of the `residual` that `image` left."""

    def jacobian(self, image: Tensor) -> list[Tensor]:
        """How the samples change with each of the three numbers of their line's pose."""
        along_readout, along_phase = (
            torch.fft.fftfreq(length, step, device=image.device)
            for length, step in zip(self.shape, self.spacing, strict=True)
        )
        spectrum = torch.fft.fft2(image) * (-2j * torch.pi)
        down = torch.fft.ifft2(spectrum * along_readout[:, None])
        across = torch.fft.ifft2(spectrum * along_phase)
        rows, columns = pixel_axes(self.shape, self.spacing, image.device)
        around = (rows * across - columns * down) * (torch.pi / 180)
        around, down, across = map(self.forward, (around, down, across))
        # Those shifts are along the head's axes, and poses use the scanner's.
        angles = self.poses[:, 0, None, None].deg2rad()
        cos, sin = angles.cos() + 0j, angles.sin() + 0j
        return [around, (cos * down).addcmul_(-sin, across), down.mul_(sin).addcmul_(cos, across)]
