"""A search over all poses for every shot, which needs no good image to start from.

It grows a scan outwards from the central shot. The shots that are placed give a rough image, in
which coils and the head's outline predict the lines near theirs. Every other shot is correlated
with that image in each pose, and those that match best are placed next.
"""

import math
from dataclasses import replace
from functools import reduce
from itertools import compress
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from mocobench.physics.fourier import fft, ifft, line_basis, resize_centred
from mocobench.physics.solvers import conjugate_gradient
from mocobench.rigid.fit import Fit
from mocobench.rigid.measurement import Measurement, frequencies
from mocobench.rigid.prior import power, smooth
from mocobench.rigid.search import Reach, grid_axis
from mocobench.rigid.sensitivities import maps_at

# With fewer pixels a side, or fewer lines a shot, turned lines cross too few of the placed ones.
SMALLEST, LARGEST, LINES_PER_SHOT = 128, 192, 8
# Steps of the grid: a shift in pixels, and a turn in pixels at the edge of the field of view.
SHIFT_STEP, TURN_STEP = 0.75, 1.35
# The rough image's conjugate gradients, and its damping where a measured sample counts 1.
STEPS, DAMPING = 4, 0.3
# Successive shots share a pose if they correlate by this share of what still ones would.
ALIKE = 0.6
# A shot's phase is seldom more than about this many radians from the others'.
PHASE_SPREAD = 0.5
# Each pass places the runs that have this share of the best one's evidence.
SHARE = 0.5


def search_shots(still: Fit, data: Measurement, reach: Reach) -> Fit:
    """A fit whose poses are right to about a pixel, or an alias. `still` lends its maps."""
    size = min(max(SMALLEST, LINES_PER_SHOT * (int(data.scan.shots.max()) + 1)), LARGEST)
    search = ShotSearch(still.resized(data.reduced(size)), reach)
    waiting = sorted(search.runs, key=lambda run: int(run.lines.sum()))
    placed = waiting.pop().lines
    while waiting:
        evidence = search.place(waiting, placed)
        is_sure = [amount >= SHARE * max(evidence) for amount in evidence]
        placed = reduce(torch.logical_or, (run.lines for run in compress(waiting, is_sure)), placed)
        waiting = [run for run, sure in zip(waiting, is_sure, strict=True) if not sure]
    # The first runs had little to go by, so each is placed again among all the others.
    if len(search.runs) > 2:
        for run in search.runs:
            search.place([run], placed & ~run.lines)
    return search.fit


class Run(NamedTuple):
    """Successive shots in one pose."""

    lines: Tensor
    """(phase,) flags."""
    spectrum: Tensor
    """Of their image, with the coils combined."""


class ShotSearch:
    def __init__(self, fit: Fit, reach: Reach) -> None:
        self.fit, data = fit, fit.data
        scan, (height, width) = data.scan, data.shape
        waves = frequencies(data.shape, scan.spacing, torch.arange(width, device="cpu")).T
        self.whitening = _whitening(scan.kspace, waves)
        self.fit.data = replace(data, scan=replace(scan, kspace=scan.kspace * self.whitening))
        outline = smooth(self.fit.image.abs(), height / 40)
        self.support = (outline / outline.quantile(0.7)).clamp(0, 1) + 0j
        self.runs = self._find_runs()

        # Two poses within the reach can be twice as far from each other.
        pixel = max(scan.spacing)
        turn = math.degrees(2 * TURN_STEP / max(data.shape))
        angles = grid_axis(min(2 * reach.rotation, 180), turn, waves.device)
        furthest = min(2 * reach.translation, pixel * max(data.shape) / 2)
        shifts = grid_axis(furthest, SHIFT_STEP * pixel, waves.device)
        self.axes, self.steps = (angles, shifts, shifts), (turn, *[SHIFT_STEP * pixel] * 2)
        self.states = torch.cartesian_prod(*self.axes)
        turned = waves * torch.exp(-1j * angles.deg2rad())[:, None, None]
        columns = turned.imag * (2 * scan.spacing[1]) + 0.5 / width
        rows = turned.real * (2 * scan.spacing[0]) + 0.5 / height
        self.places = torch.stack([columns, rows], -1).flatten(0, 1)[None]
        self.down = torch.exp(-2j * torch.pi * shifts[:, None] * waves[:, 0].real)
        self.across = torch.exp(-2j * torch.pi * waves[0, :, None].imag * shifts)

    def place(self, runs: list[Run], placed: Tensor) -> list[float]:
        """Give each run the pose that best suits the `placed` lines, and say how well it does."""
        height, width = self.fit.data.shape
        spectrum = fft(resize_centred(self._rough_image(placed), (2 * height, 2 * width)))
        parts = torch.stack([spectrum.real, spectrum.imag])[None]
        parts = functional.grid_sample(parts, self.places, align_corners=False)[0]
        turned = torch.complex(*parts).view(-1, height, width)
        energies, evidence = (power(turned) * (self.whitening > 0)).sum(1), []
        for run in runs:
            matches = self.down @ (turned * run.spectrum.conj() @ self.across)
            fits = power(matches) / energies[:, run.lines].sum(1).clamp_min(1e-30)[:, None, None]
            # Most poses match by chance alone, which makes this a log likelihood.
            fits /= fits.flatten()[::17].median().clamp_min(1e-30) / math.log(2)
            best, state = (fits - (matches.angle() / PHASE_SPREAD) ** 2 / 2).flatten().max(0)
            self.fit.poses[run.lines] = self._peak(fits, int(state))
            self.fit.phases[run.lines] = -matches.flatten()[state].angle()
            evidence.append(max(0.0, float(best)))
        return evidence

    def _rough_image(self, placed: Tensor) -> Tensor:
        model, support = self.fit.model(placed), self.support
        samples = model.samples * torch.exp(-1j * self.fit.phases[model.lines, None, None])

        def normal(image: Tensor) -> Tensor:
            return support * model.adjoint(model.forward(support * image)) + DAMPING * image

        target = support * model.adjoint(samples)
        return support * conjugate_gradient(normal, target, target, STEPS)

    def _find_runs(self) -> list[Run]:
        """Neighbouring lines overlap through the coils, unless the head moved between them."""
        scan = self.fit.data.scan
        maps = maps_at(self.fit.maps, self.fit.data.shape)
        members = scan.shots == scan.shots[scan.measured].unique()[:, None]
        images = _images_of_shots(scan.kspace, maps, members)
        # Any texture that lies still shows how alike the shots should be.
        texture = np.random.default_rng(0).standard_normal(self.support.shape, np.float32)
        still = fft(maps * self.support * torch.from_numpy(texture)) * (self.whitening > 0)
        expected = self._likeness(_images_of_shots(still, maps, members))
        starts = (1 + (self._likeness(images) < ALIKE * expected).nonzero()[:, 0]).tolist()
        parts = zip(members.tensor_split(starts), images.tensor_split(starts), strict=True)
        return [Run(lines.any(0), fft(images.sum(0))) for lines, images in parts]

    def _likeness(self, images: Tensor) -> Tensor:
        """How well each of `images` correlates with the next, within the head."""
        seen = functional.normalize((self.support * images).flatten(1))
        return torch.linalg.vecdot(seen[:-1], seen[1:]).abs()

    def _peak(self, evidence: Tensor, state: int) -> Tensor:
        """The pose of `state`, moved to the top of a parabola along each axis."""
        pose, values = self.states[state].clone(), evidence.flatten()
        for axis, (stride, length) in enumerate(
            zip(evidence.stride(), evidence.shape, strict=True)
        ):
            if 0 < state // stride % length < length - 1:
                low, top, high = values[state - stride : state + stride + 1 : stride].log()
                offset = (high - low) / (2 * (2 * top - low - high).clamp_min(1e-6))
                pose[axis] += self.steps[axis] * offset.nan_to_num(0).clamp(-0.5, 0.5)
        return pose


def _images_of_shots(kspace: Tensor, maps: Tensor, members: Tensor) -> Tensor:
    """(shot, readout, phase), from the lines of each row of `members`, with the coils combined."""
    hybrid, conjugates = ifft(kspace, (-2,)), maps.conj_physical()
    bases = (line_basis(lines.nonzero()[:, 0], len(lines)).mH for lines in members)
    pairs = zip(members, bases, strict=True)
    return torch.stack([(hybrid[..., lines] @ x).mul_(conjugates).sum(0) for lines, x in pairs])


def _whitening(kspace: Tensor, waves: Tensor) -> Tensor:
    """(readout, phase): a round filter under which all detail counts alike, and the centre not."""
    radii, step = waves.abs(), float((waves[1, 0] - waves[0, 0]).real)
    rings, powers = (radii / (2 * step)).round().long(), power(kspace).sum(0)
    counts = rings.flatten().bincount((powers > 0).flatten().float())
    means = rings.flatten().bincount(powers.flatten()) / counts.clamp_min(1)
    flattening = smooth(means.clamp_min(1e-12).log()[rings], 1.5).mul(-0.5).exp()
    inside = radii <= min(waves.real.max(), waves.imag.max())
    return flattening * inside * (radii / (4 * step)).clamp_max(1) ** 2
