"""What chosen lines of k-space record of a rigid head, each in a pose of its own."""

import torch
from torch import Tensor

from mocobench.physics.fourier import fft, ifft
from mocobench.physics.geometry import Spacing, pixel_axes
from mocobench.physics.gridding import Gridding
from mocobench.rigid.measurement import frequencies
from mocobench.rigid.sensitivities import enlarge, moving_maps


class Acquisition:
    """Takes an image (readout, phase) to samples (line, readout, coil).

    A turned head is sampled along turned lines, and a shifted one gains a phase ramp. `poses` is
    (line, 3). Lines that moved lose exp(−blur · f²) at f cycles per pixel, as they do where a
    simulation has interpolated. `image` only says where the coil maps matter.
    """

    def __init__(
        self,
        lines: Tensor,
        poses: Tensor,
        maps: Tensor,
        image: Tensor,
        spacing: Spacing,
        blur: float = 0,
    ) -> None:
        self.lines, self.poses, self.spacing = lines, poses, spacing
        self.shape = (image.shape[0], image.shape[1])
        self.maps = enlarge(maps, self.shape)
        is_moved = poses.ne(0).any(1)
        self.moved, self.still = is_moved.nonzero()[:, 0], (~is_moved).nonzero()[:, 0]
        self.in_band = torch.ones(len(lines), self.shape[0], 1, device=lines.device)
        if not len(self.moved):
            return
        poses = poses[self.moved]
        nominal = frequencies(self.shape, spacing, lines[self.moved])
        turned = nominal * torch.exp(-1j * poses[:, :1].deg2rad())
        points = torch.stack([turned.real * spacing[0], turned.imag * spacing[1]])
        self.gridding = Gridding(points.flatten(1), self.shape)
        self.squared_frequency = points.square().sum(0)[..., None]
        # A turn carries the corners of k-space beyond what the image can hold.
        self.in_band[self.moved] = (points.abs().amax(0) <= 0.5 + 0.5 / max(self.shape))[
            ..., None
        ].float()
        cycles = nominal.real * poses[:, 1:2] + nominal.imag * poses[:, 2:]
        self.ramp = torch.polar(
            torch.exp(-blur * self.squared_frequency), -2 * torch.pi * cycles[..., None]
        )
        self.basis, self.mixtures = self.maps, None
        if len(maps) > 1:
            distinct, which = poses.unique(dim=0, return_inverse=True)
            self.basis, mixtures = moving_maps(maps, distinct, image, spacing)
            self.mixtures = mixtures[which]

    def forward(self, image: Tensor) -> Tensor:
        samples = image.new_empty(len(self.lines), self.shape[0], len(self.maps))
        if len(self.still):
            spectra = fft(self.maps * image).permute(2, 1, 0)
            samples.index_copy_(0, self.still, spectra.index_select(0, self.lines[self.still]))
        if len(self.moved):
            moved = self.gridding.forward(self.basis * image).unflatten(0, (-1, self.shape[0]))
            if self.mixtures is not None:
                moved = moved @ self.mixtures
            samples.index_copy_(0, self.moved, moved * self.ramp)
        return samples

    def adjoint(self, samples: Tensor) -> Tensor:
        image = samples.new_zeros(self.shape)
        if len(self.still):
            spectra = samples.new_zeros(self.shape[1], *samples.shape[1:])
            spectra.index_copy_(0, self.lines[self.still], samples.index_select(0, self.still))
            image += _combine(self.maps, ifft(spectra.permute(2, 1, 0)))
        if len(self.moved):
            moved = samples.index_select(0, self.moved) * self.ramp.conj()
            if self.mixtures is not None:
                moved = moved @ self.mixtures.mH
            image += _combine(self.basis, self.gridding.adjoint(moved.flatten(0, 1)))
        return image

    def jacobian(self, image: Tensor) -> Tensor:
        """(line, 3, readout, coil): how the samples change with their line's pose."""
        every_line = torch.arange(self.shape[1], device=image.device)
        waves = -2 * torch.pi * frequencies(self.shape, self.spacing, every_line).T
        spectrum = 1j * fft(image)
        down, across = ifft(spectrum * waves.real), ifft(spectrum * waves.imag)
        rows, columns = pixel_axes(self.shape, self.spacing, image.device)
        around = (rows * across - columns * down) * (torch.pi / 180)
        around, down, across = map(self.forward, (around, down, across))
        # Those shifts are along the head's axes, and poses use the scanner's.
        angles = self.poses[:, 0, None, None].deg2rad()
        cos, sin = angles.cos(), angles.sin()
        return torch.stack([around, cos * down - sin * across, sin * down + cos * across], 1)


def _combine(maps: Tensor, images: Tensor) -> Tensor:
    return images[0] if len(maps) == 1 else (maps.conj() * images).sum(0)
