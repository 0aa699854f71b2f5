"""Motion in which no line need be at rest: a pose for every shot, from coarse to fine."""

import torch
from torch import Tensor

from mocobench.physics.fourier import fft, ifft
from mocobench.rigid.fit import Fit
from mocobench.rigid.measurement import Measurement, frequencies

# In fewer pixels a side, ringing looks too much like motion.
COARSEST = 96
# Pretending that noise is this share of the peak hides fine ghosts, and so most local minima.
FIRST_HEAT, COOLING, LEAST_HEAT = 0.06, 0.92, 0.02
LAST_HEATS = (0.013, 0.0, 0.0)
# Slow changes of pose barely alter the cost, and without momentum they take hundreds of rounds.
MOMENTUM = 0.9
# A level ends when poses change by less than this many mm or degrees, on average, in a round.
SETTLED = 0.005
FEWEST_ROUNDS, MOST_ROUNDS, MOST_FINER_ROUNDS = 6, 40, 20

# A sudden move is this many times the usual change between shots, and this many mm or degrees.
SUDDEN, LEAST_STEP = 6, 0.1
# Lines this close to the centre of k-space barely show a shift along phase.
BLIND = 2
# Nearer than this, a line shows such a shift less well than the prior can invent one.
SHARP_SIGHTED = 64


def fit_trajectory(data: Measurement) -> Fit:
    halvings = max(1, min(data.shape) // COARSEST).bit_length() - 1
    fit = Fit(data.coarse(2**halvings))
    descend(fit, _off_centre(fit.data), MOST_ROUNDS)
    for halving in reversed(range(halvings)):
        fit = fit.resized(data.coarse(2**halving))
        descend(fit, _off_centre(fit.data), MOST_FINER_ROUNDS)
    _recentre(fit)
    for heat in LAST_HEATS:
        fit.improve(1, _off_centre(data), heat)
    return fit


def can_drift(fit: Fit) -> bool:
    """Whether most lines have a pose of their own. Shots of many lines hold each other in place."""
    return not fit.data.scan.is_multishot and bool(fit.moved.sum() > fit.used.sum() / 2)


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
    changes = found.poses[order].diff(dim=0, prepend=found.poses[order[:1]])
    sight = (data.distances[order] / SHARP_SIGHTED).clamp_max(1)
    sizes = torch.column_stack([changes[:, :2], sight * changes[:, 2]]).norm(dim=1)
    sudden = sizes > max(SUDDEN * float(sizes.median()), LEAST_STEP)
    sudden &= data.distances[order] > BLIND
    rests = data.scan.shots.index_copy(0, order, sudden.cumsum(0))
    fit = Fit(data.grouped(rests))
    poses = fit.poses.index_copy(0, order, (changes * sudden[:, None]).cumsum(0))
    free = _off_centre(fit.data)
    fit.poses = (poses - poses[data.scan.measured & ~free][0]) * free[:, None]
    fit.maps = found.maps
    fit.improve(2, heat=LEAST_HEAT)
    for heat in (LEAST_HEAT, LEAST_HEAT, *LAST_HEATS):
        fit.improve(1, free, heat)
    fit.data = data
    return fit


def descend(fit: Fit, free: Tensor, most_rounds: int, heat: float = FIRST_HEAT) -> None:
    """Rounds that cool from `heat`, until the poses of the lines in `free` have settled."""
    last = fit.image, fit.poses, fit.phases
    for index in range(most_rounds):
        now = _, poses, _ = fit.image, fit.poses, fit.phases
        # The first round fills in the image, which is no trend to follow.
        momentum = min(MOMENTUM, max(0, index - 1) / (index + 1))
        ahead = (x + momentum * (x - before) for x, before in zip(now, last, strict=True))
        (fit.image, fit.poses, fit.phases), last = ahead, now
        fit.improve(1, free, max(LEAST_HEAT, heat * COOLING**index))
        if index + 1 >= FEWEST_ROUNDS and (fit.poses - poses).abs().mean() < SETTLED:
            return


def _recentre(fit: Fit) -> None:
    """The central line cannot say where along phase the head lay."""
    data, free = fit.data, _off_centre(fit.data)
    if is_centric(fit):  # The lines acquired just after it can.
        near = data.distances <= data.distances[free].min() + BLIND
        shift = fit.poses[free & near, 2].median()
    else:  # The prior misleads those, so the head stays where the uncorrected scan shows it.
        offset = _offset_along_phase(fit.image.abs(), data.scan.image().abs())
        shift = -offset * data.scan.spacing[1]
    fit.poses = fit.poses - torch.outer(free * shift, fit.poses.new_tensor([0, 0, 1]))
    every_line = torch.arange(data.shape[1], device=free.device)
    along_phase = frequencies(data.shape, data.scan.spacing, every_line).imag.T
    fit.image = ifft(fft(fit.image) * torch.exp(-2j * torch.pi * along_phase * shift))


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
