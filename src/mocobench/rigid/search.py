"""A search over all poses for lines that the image has not seen, and where the pose changes."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from mocobench.physics.fourier import fft, resize_centred
from mocobench.rigid.fit import Fit
from mocobench.rigid.measurement import frequencies
from mocobench.rigid.prior import power
from mocobench.rigid.sensitivities import maps_at

# The strongest virtual coils are enough to tell poses apart.
COILS = 3
# The log likelihood that a change of pose must gain, about that of picking one of the grid's.
JUMP_COST = 16.0
# Neighbouring samples of a line are not independent, so only this share of them counts.
INDEPENDENT_SHARE = 0.5
# A pose on the grid is slightly off, so it explains at most this share of a line's power.
MOST_EXPLAINED = 0.9


class Reach(NamedTuple):
    """How far the search goes either way, in degrees and mm."""

    rotation: float = 13.0
    translation: float = 8.0


class PoseSearch:
    """Correlates measured lines with those that the image predicts, on a grid of poses."""

    def __init__(self, fit: Fit, reach: Reach) -> None:
        self.fit, self.reach = fit, reach
        shape = fit.data.shape
        images = maps_at(fit.maps, shape)[:COILS] * fit.image
        spectra = fft(resize_centred(images, (2 * shape[0], 2 * shape[1])))
        self.spectra = torch.stack([spectra.real, spectra.imag])

    def place(self, lines: Tensor, before: Tensor, after: Tensor) -> tuple[Tensor, Tensor]:
        """Poses (line, 3) for `lines`, in order of time, and the correlation of each.

        `before` and `after` are the poses on either side.
        """
        shape, spacing = self.fit.data.shape, self.fit.data.scan.spacing
        nominal = frequencies(shape, spacing, lines)
        rotation, translation = self.reach
        frequency = max(float(nominal.imag.abs().max()), 0.25 / spacing[0])
        side = max(shape[0] * spacing[0], shape[1] * spacing[1])
        # Each step changes the phase of the samples by well under a cycle.
        angles, downs, acrosses = axes = [
            grid_axis(rotation, math.degrees(0.6 / (frequency * side)), lines.device),
            grid_axis(translation, 0.6 * spacing[0], lines.device),
            grid_axis(translation, 0.1 / frequency, lines.device),
        ]
        along = self._correlations(lines, nominal, angles, downs).flatten(1)
        turns = 2 * torch.pi * nominal.imag[:, :1] * acrosses
        phasors = torch.stack([turns.cos(), -turns.sin()], 1)
        grid = torch.cartesian_prod(*axes)
        first, last = _nearest(axes, before), _nearest(axes, after)

        def cost(index: int) -> Tensor:
            match = (torch.view_as_real(along[index]) @ phasors[index]).flatten()
            explained = match.clamp_min_(0).square_().mul_(MOST_EXPLAINED)
            return explained.neg_().log1p_().mul_(INDEPENDENT_SHARE * shape[0])

        poses, matches = grid.new_empty(len(lines), 3), grid.new_empty(len(lines))
        for run, state in _cheapest_runs(cost, len(lines), first, last):
            alias = _smallest_alias(grid[state], nominal.imag[run, 0])
            poses[run] = after if state == last else before if state == first else alias
            pair, across = divmod(state, len(acrosses))
            matches[run] = (torch.view_as_real(along[run, pair]) * phasors[run, :, across]).sum(1)
        return poses, matches

    def _correlations(
        self, lines: Tensor, nominal: Tensor, angles: Tensor, shifts: Tensor
    ) -> Tensor:
        """(line, angle, shift along readout), complex, and at most 1 in size."""
        data = self.fit.data
        (height, width), spacing = data.shape, data.scan.spacing
        samples = data.samples(lines)[:, :COILS].transpose(0, 1)
        # Whitening keeps the few strong samples in the middle from deciding alone.
        powers = power(samples).sum(0)
        local = functional.avg_pool1d(powers, 15, 1, 7, count_include_pad=False)
        weights = 1 / (local + data.noise)
        turned = nominal[:, None] * torch.exp(-1j * angles.deg2rad())[:, None]
        columns = turned.imag * (2 * spacing[1]) + 0.5 / width
        rows = turned.real * (2 * spacing[0]) + 0.5 / height
        grid = torch.stack([columns, rows], -1).flatten(0, 1).expand(2, -1, -1, -1)
        parts = functional.grid_sample(self.spectra, grid, align_corners=False)
        predicted = torch.complex(parts[0], -parts[1]).unflatten(1, (len(lines), -1))
        products = (predicted * (weights * samples)[:, :, None]).sum(0)
        energies = (power(predicted).sum(0) * weights[:, None]).sum(2)
        energies *= (weights * powers).sum(1, keepdim=True)
        ramps = torch.exp(2j * torch.pi * nominal.real[0, :, None] * shifts)
        return products @ ramps / energies.sqrt().clamp_min(1e-12)[..., None]


def _cheapest_runs(
    cost: Callable[[int], Tensor], count: int, first: int, last: int
) -> Iterator[tuple[slice, int]]:
    """Split lines into runs of one state by dynamic programming, and give them from the end.

    `cost(line)` is (state,). Each change costs too, from `first` before them to `last` after.
    """
    # For each state: the least cost of a split that ends in it, and where its last run starts.
    total = torch.full_like(cost(0), JUMP_COST)
    total[first] = 0
    since = torch.zeros_like(total)
    best = []
    for index in range(count):
        total += cost(index)
        if index == count - 1:
            total[last] -= JUMP_COST
        lowest, state = total.min(0)
        best.append((int(state), int(since[state])))
        since.masked_fill_(total > lowest + JUMP_COST, index + 1)
        total.clamp_max_(lowest + JUMP_COST)
    while count:
        chosen, start = best[count - 1]
        yield slice(start, count), chosen
        count = start


def _smallest_alias(pose: Tensor, along_phase: Tensor) -> Tensor:
    """Lines close together cannot tell shifts along phase that are a wavelength apart."""
    middle = float(along_phase.mean())
    waves = round(float(pose[2]) * middle)
    if not waves or abs(waves / middle) * float(along_phase.max() - along_phase.min()) > 0.15:
        return pose
    return pose - pose.new_tensor([0, 0, waves / middle])


def grid_axis(limit: float, step: float, device: torch.device) -> Tensor:
    count = math.ceil(limit / step)
    return step * torch.arange(-count, count + 1, device=device)


def _nearest(axes: list[Tensor], pose: Tensor) -> int:
    state = 0
    for axis, value in zip(axes, pose, strict=True):
        state = state * len(axis) + int((axis - value).abs().argmin())
    return state
