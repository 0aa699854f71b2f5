"""Motion in which no line need be at rest: a pose for every shot, from coarse to fine."""

from copy import copy
from typing import NamedTuple

import torch
from torch import Tensor

from mocobench.rigid.excursions import rests_exactly
from mocobench.rigid.fit import DRIFT, Fit
from mocobench.rigid.measurement import Measurement

# In fewer pixels a side, ringing looks too much like motion.
COARSEST = 96
# Pretending that noise is this share of the peak hides fine ghosts, and so most local minima.
FIRST_HEAT, FINER_HEAT, COOLING, LEAST_HEAT = 0.06, 0.03, 0.92, 0.02
LAST_HEATS = (0.013, 0.0, 0.0)
FEWEST_ROUNDS, MOST_ROUNDS, MOST_FINER_ROUNDS, MOST_COLD_ROUNDS = 6, 40, 10, 30

# A sudden move is this many times the usual change between shots, and this many mm or degrees.
SUDDEN, LEAST_STEP = 6, 0.1
# Not even the prior invents a move of this size.
CLEAR_STEP = 0.3
# Lines this close to the centre of k-space barely show a shift along phase.
BLIND = 2
# Nearer than this, a line shows such a shift less well than the prior can invent one.
SHARP_SIGHTED = 64


class Pace(NamedTuple):
    momentum: float
    """Slow changes of pose barely alter the cost, and without it they take hundreds of rounds."""
    least_heat: float
    settled: float
    """Rounds end when poses change by less than this many mm or degrees, on average."""


BRISK, PATIENT, COLD = Pace(0.9, LEAST_HEAT, 0.005), Pace(0.97, LEAST_HEAT, 0), Pace(0.9, 0, 3e-4)
# The mm or degrees between lines that springs allow a head which is known to drift.
LOOSE_DRIFT = 0.1


def probe(start: Fit) -> tuple[float, Fit]:
    """How far a few rounds lower the cost by freeing the lines at rest, and the fit that does."""
    held = _narrow_copy(start)
    held.drift = DRIFT
    free = copy(held)
    descend(free, free.used, FEWEST_ROUNDS, FINER_HEAT)
    descend(held, held.moved, FEWEST_ROUNDS, FINER_HEAT)
    gain = held.cost() - free.cost()
    free.improve(2, free.used)
    return gain, free


def fit_trajectory(data: Measurement) -> Fit:
    """The central line is a weak anchor, from which the others wander off. So all are free."""
    narrow = narrowed(data)
    height, width = narrow.shape
    halvings = _halvings(width)
    fit = Fit(narrow.cropped(height, width >> halvings))
    descend(fit, fit.used, MOST_ROUNDS)
    for halving in reversed(range(halvings)):
        fit = _widened(fit, narrow.cropped(height, width >> halving))
        descend(fit, fit.used, MOST_FINER_ROUNDS, FINER_HEAT)
    return _cooled(fit, data)


def continue_trajectory(probed: Fit, data: Measurement) -> Fit:
    """From poses that are nearly right, which need no coarse start."""
    descend(probed, probed.used, MOST_FINER_ROUNDS, LEAST_HEAT)
    return _cooled(probed, data)


def _cooled(hot: Fit, data: Measurement) -> Fit:
    fit = hot.resized(data)
    for heat in LAST_HEATS:
        fit.improve(1, fit.used, heat)
    return fit


def _widened(coarse: Fit, data: Measurement) -> Fit:
    """New lines start in the usual pose of those nearest in time: the last may be a twitch."""
    fit, known = coarse.resized(data), coarse.data.scan.shots
    lags = (data.scan.shots[:, None] - known[coarse.used]).abs()
    nearest = lags.topk(lags.shape[1] // 5, largest=False).indices
    is_new = fit.used & (lags.amin(1) > 0)
    fit.poses[is_new] = coarse.poses[coarse.used][nearest[is_new]].median(1).values
    return fit


def narrowed(data: Measurement) -> Measurement:
    """Every line, but only as much of its middle as it takes to tell its pose."""
    height, width = data.shape
    return data.cropped(height >> _halvings(height), width)


def _narrow_copy(found: Fit) -> Fit:
    fit = found.resized(narrowed(found.data))
    fit.used, fit.misfit = found.used, found.misfit
    return fit


def _halvings(length: int) -> int:
    return max(1, length // COARSEST).bit_length() - 1


def can_drift(fit: Fit) -> bool:
    """Whether most lines have a pose of their own. Shots of many lines hold each other in place."""
    return not fit.data.scan.is_multishot and bool(fit.moved.sum() > fit.used.sum() / 2)


def is_drift(fit: Fit) -> bool:
    """Whether most lines differ in pose from all others."""
    return bool(len(fit.poses[fit.used].unique(dim=0)) > fit.used.sum() / 2)


def is_centric(fit: Fit) -> bool:
    """Whether the two halves of k-space were acquired by turns."""
    sides = (fit.data.time_order - fit.data.shape[1] // 2).sign()
    return bool(sides.diff().ne(0).float().mean() > 0.9)


def central_leap(fit: Fit) -> float:
    """How many mm the head seems to leap along phase just as k-space's centre is crossed.

    No head does. The prior makes it up, to take phase that follows the anatomy out of the image.
    """
    shifts = fit.poses[fit.data.scan.measured & (fit.data.distances <= BLIND), 2]
    return float(shifts.max() - shifts.min()) if len(shifts) else 0.0


def as_steps(found: Fit) -> Fit:
    """The sudden moves of a trajectory alone, with the head at rest between them."""
    data, order = found.data, found.data.time_order
    order = order[found.used[order]]
    changes = found.poses[order].diff(dim=0, prepend=found.poses[order[:1]])
    sight = (data.distances[order] / SHARP_SIGHTED).clamp_max(1)
    sizes = torch.column_stack([changes[:, :2], sight * changes[:, 2]]).norm(dim=1)
    sudden = sizes > max(SUDDEN * float(sizes.median()), LEAST_STEP)
    sudden &= (data.distances[order] > BLIND) | (sizes > CLEAR_STEP)
    fit = Fit(data)
    fit.used, fit.maps = found.used, found.maps
    for lines in order.tensor_split(sudden.nonzero()[:, 0].tolist()):
        fit.poses[lines] = found.poses[lines].median(0).values
    fit.poses[order] -= fit.poses[order[found.poses[order].norm(dim=1).argmin()]].clone()
    fit.data = in_runs(data, fit.poses)
    fit.improve(2, heat=LEAST_HEAT)
    for heat in (LEAST_HEAT, LEAST_HEAT, *LAST_HEATS):
        fit.improve(1, fit.moved, heat)
    fit.data = data
    return fit


def in_runs(data: Measurement, poses: Tensor) -> Measurement:
    """With successive lines that have the same pose as one shot."""
    order = data.time_order
    runs = poses[order].unique_consecutive(dim=0, return_inverse=True)[1]
    return data.grouped(data.scan.shots.index_copy(0, order, runs))


def descend(
    fit: Fit, free: Tensor, most_rounds: int, heat: float = FIRST_HEAT, pace: Pace = BRISK
) -> None:
    """Rounds that cool from `heat`, until the poses of the lines in `free` have settled."""
    last = fit.image, fit.poses, fit.phases
    for index in range(most_rounds):
        now = _, poses, _ = fit.image, fit.poses, fit.phases
        # The first round fills in the image, which is no trend to follow.
        momentum = min(pace.momentum, max(0, index - 1) / (index + 1))
        ahead = (x + momentum * (x - before) for x, before in zip(now, last, strict=True))
        (fit.image, fit.poses, fit.phases), last = ahead, now
        fit.improve(1, free, max(pace.least_heat, heat * COOLING**index))
        if index + 1 >= FEWEST_ROUNDS and (fit.poses - poses).abs().mean() < pace.settled:
            return


def follow_drift(found: Fit) -> Fit:
    """With the slowest part of a drift, which the image hides and the springs hold back."""
    fit = _narrow_copy(found)
    fit.drift = LOOSE_DRIFT
    descend(fit, fit.used, MOST_ROUNDS, PATIENT.least_heat, PATIENT)
    fit.drift = found.drift
    return fit


def polished(found: Fit) -> Fit:
    """After cold rounds. Hot ones leave errors of up to a tenth of a pixel, which cost 5 dB."""
    fit = _narrow_copy(found)
    if fit.data.noise > LEAST_HEAT**2:  # No round was hot, and more would only fit the noise.
        return fit
    narrow, fit.data = fit.data, in_runs(fit.data, fit.poses)
    descend(fit, fit.moved if rests_exactly(fit) else fit.used, MOST_COLD_ROUNDS, 0, COLD)
    fit.data = narrow
    return fit


def recentre(fit: Fit) -> None:
    """Count poses from that of the central line, which cannot say where along phase it lay."""
    fit.take_as_rest(fit.data.central_line)
    if not is_drift(fit):  # The lines that share its pose can.
        return
    data, free = fit.data, _off_centre(fit.data)
    if is_centric(fit):  # The lines acquired just after it can.
        near = data.distances <= data.distances[free].min() + BLIND
        shift = fit.poses[free & near, 2].median()
    else:  # The prior misleads those, so the head stays where the uncorrected scan shows it.
        offset = _offset_along_phase(fit.image.abs(), data.scan.image().abs())
        shift = -offset * data.scan.spacing[1]
    fit.count_from(shift * fit.poses.new_tensor([0, 0, 1]))


def _offset_along_phase(image: Tensor, target: Tensor, upsampling: int = 16) -> Tensor:
    """How many pixels `image` lies beyond `target`, by their correlation."""
    length = upsampling * image.shape[1]
    spectrum = (torch.fft.rfft(image) * torch.fft.rfft(target).conj()).sum(0)
    peak = torch.fft.irfft(spectrum, length).argmax()
    return ((peak + length // 2) % length - length // 2) / upsampling


def _off_centre(data: Measurement) -> Tensor:
    """The lines of every shot but the one that sets the reference pose."""
    scan = data.scan
    return scan.measured & (scan.shots != scan.shots[data.central_line])
