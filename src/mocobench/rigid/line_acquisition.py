"""An acquisition whose cost does not grow with the number of poses."""

import torch
from torch import Tensor

from mocobench.physics.fourier import centred_axis, fft, ifft
from mocobench.physics.gridding import Gridding
from mocobench.rigid.acquisition import Acquisition
from mocobench.rigid.measurement import Measurement
from mocobench.rigid.prior import power, smooth
from mocobench.rigid.sensitivities import fit_maps, maps_at, moving_maps


class LineAcquisition(Acquisition):
    """A turned head is sampled along turned lines, and a shifted one gains a phase ramp."""

    def __init__(
        self, data: Measurement, lines: Tensor, poses: Tensor, maps: Tensor, image: Tensor
    ) -> None:
        """`image` only says where the coil maps matter."""
        super().__init__(data, lines, poses, centred_axis(data.shape[0], lines.device))
        self.samples, self.maps = data.samples(lines), maps_at(maps, self.shape)
        is_moved = poses.ne(0).any(1)
        self.moved, self.still = is_moved.nonzero()[:, 0], (~is_moved).nonzero()[:, 0]
        if not len(self.moved):
            return
        self.gridding = Gridding(torch.stack(self.turned)[:, self.moved].flatten(1), self.shape)
        down, across = (poses[:, 1:] / poses.new_tensor(self.spacing)).T[..., None]
        cycles = (self.frequencies[0] * down + self.frequencies[1] * across)[self.moved, None]
        self.ramp = torch.polar(torch.ones_like(cycles), -2 * torch.pi * cycles)
        self.basis, self.mixtures = self.maps, None
        if len(maps) > 1:
            distinct, which = poses[self.moved].unique(dim=0, return_inverse=True)
            self.basis, mixtures = moving_maps(maps, distinct, image, self.spacing)
            self.mixtures = mixtures[which]

    def forward(self, image: Tensor) -> Tensor:
        samples = torch.empty_like(self.samples)
        if len(self.still):
            spectra = fft(self.maps * image).permute(2, 0, 1)
            samples.index_copy_(0, self.still, spectra.index_select(0, self.lines[self.still]))
        if len(self.moved):
            moved = self.gridding.forward(self.basis * image).unflatten(0, (-1, self.shape[0])).mT
            if self.mixtures is not None:
                moved = self.mixtures @ moved
            samples.index_copy_(0, self.moved, moved * self.ramp)
        return samples

    def adjoint(self, samples: Tensor) -> Tensor:
        image = samples.new_zeros(self.shape)
        if len(self.still):
            coil_images = self._as_if_still(samples.index_select(0, self.still), self.still)
            image += _combine(self.maps, coil_images)
        if len(self.moved):
            moved = (samples.index_select(0, self.moved) * self.ramp.conj()).mT
            if self.mixtures is not None:
                moved = moved @ self.mixtures.conj()
            image += _combine(self.basis, self.gridding.adjoint(moved.flatten(0, 1)))
        return image

    def better_maps(self, image: Tensor, residual: Tensor) -> Tensor:
        # Fine detail in the residual lies where the head was then, not where the image has it.
        width, pixel = max(self.shape) / 64, max(self.spacing)
        # Far from the image's pose even coarse detail does, and the maps would run away.
        arcs = self.poses[:, :1].deg2rad() * (max(self.shape) / 3)
        pixels = torch.cat([arcs, self.poses[:, 1:] / pixel], 1).norm(dim=1)
        residual = residual * torch.exp(-((pixels / width) ** 2) / 2)[:, None, None]
        missing = smooth(self._as_if_still(residual, slice(None)), width)
        return fit_maps((self.maps * image + missing) * image.conj(), power(image))

    def _as_if_still(self, samples: Tensor, rows: Tensor | slice) -> Tensor:
        """The coil images (coil, readout, phase) of some of the lines."""
        spectra = samples.new_zeros(self.shape[1], *samples.shape[1:])
        return ifft(spectra.index_copy_(0, self.lines[rows], samples).permute(1, 2, 0))


def _combine(maps: Tensor, images: Tensor) -> Tensor:
    return images[0] if len(maps) == 1 else (maps.conj() * images).sum(0)
