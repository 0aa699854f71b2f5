"""Telling apart shifts along phase that fold a shot's image alike.

Lines P apart cannot tell a shift of 1 / P of the field of view from a change of their phase. The
coils can, but only to a fit that is nearly right. Until then, small phases and few moves decide.
"""

import math
from copy import copy
from itertools import pairwise

import torch
from torch import Tensor

from mocobench.physics.fourier import centred_axis
from mocobench.rigid.fit import Fit

CHOICES = 4
# About how far shots' phases spread in radians, and heads move in mm.
PHASE_SPREAD, SHIFT_SPREAD = 0.45, 8.0
# Changes of pose below this many mm or degrees all cost the same.
SLIGHT = 0.5
# So many runs are tried, each for so many rounds. The log of the misfit must fall by this much.
SUSPECTS, TRIAL_ROUNDS, LEAST_GAIN = 3, 2, 0.002
HEAT = 0.02
# What the log likelihood of the phases counts beside that, and the least that they spread.
PHASE_WEIGHT, LEAST_SPREAD = 0.006, 0.01
# A misfit that leans by less than this raises no suspicion.
LEAN = 0.25
# How much better the phases must agree, where 1 is all, for whole turns to be taken out.
LEAST_AGREEMENT = 0.2
# An alias would show as a jump of at least this share of its shift.
JUMP = 0.25


def guess_aliases(fit: Fit) -> Fit:
    """With the aliases that make phases and moves least, found by dynamic programming."""
    if not (folding := _folding(fit)):
        return fit
    (lines, period), shots = folding, fit.data.scan.shots
    choices = range(-CHOICES, CHOICES + 1)
    options = [_aliased(fit, torch.full_like(shots, count), period) for count in choices]
    shifts = torch.stack([option.poses[lines, 2] for option in options], 1)
    phases = torch.stack([option.phases[lines] for option in options], 1)
    usual_phase = torch.exp(1j * fit.phases[lines]).sum().angle()
    costs = (1 - (phases - usual_phase).cos()) / PHASE_SPREAD**2
    costs += ((shifts - fit.poses[lines, 2].median()) / SHIFT_SPREAD) ** 2 / 2
    others = fit.poses[lines, :2].diff(dim=0).square().sum(1) + SLIGHT**2

    total, earlier = costs[0], []
    for before, shot in pairwise(range(len(lines))):
        jumps = (shifts[shot, :, None] - shifts[before]).square() + others[before]
        total, best = (total + 1.5 * jumps.log()).min(1)
        total = total + costs[shot]
        earlier.append(best)
    path = [total.argmin()]
    for best in reversed(earlier):
        path.insert(0, best[path[0]])
    counts = (shots[:, None] == shots[lines]).long() @ (torch.stack(path) - CHOICES)
    return _aliased(fit, counts, period) if counts.any() else fit


def unwind(fit: Fit) -> Fit | None:
    """A fit without the whole turns that its phases make over the shots, if they make any.

    Those stand for a shift of the head and the coils together, which no misfit can show.
    """
    if not (folding := _folding(fit)):
        return None
    (_, period), shots = folding, fit.data.scan.shots
    counts = sorted(range(-CHOICES, CHOICES + 1), key=abs)
    options = [_aliased(fit, 0 * shots + count, period) for count in counts]
    agreements = list(map(_agreement, options))
    if max(agreements) < agreements[0] + LEAST_AGREEMENT:
        return None
    best = options[agreements.index(max(agreements))]
    best.maps = fit.data.first_guess[1]
    best.improve(2 * TRIAL_ROUNDS, heat=HEAT)
    return best


def try_aliases(fit: Fit, doubt_centre: bool = True) -> Fit | None:
    """A better fit, with some shots at another alias, if there is one."""
    if not (folding := _folding(fit)):
        return None
    if len(fit.maps) == 1:  # No misfit can tell.
        return guess if (guess := guess_aliases(fit)) is not fit else None
    (lines, period), shots = folding, fit.data.scan.shots
    alias = len(shots) * fit.data.scan.spacing[1] / period
    jumps = fit.poses[lines].diff(dim=0).norm(dim=1) > JUMP * alias
    if not jumps.any():
        return None
    parts = shots[lines].tensor_split((1 + jumps.nonzero()[:, 0]).tolist())
    runs = torch.stack([torch.isin(shots, part) for part in parts])
    # The maps and the image have absorbed much of a wrong alias, but its misfit still leans.
    below, here, above = (
        runs[:, fit.used].float() @ _log_misfits(_aliased(fit, 0 * shots + count, period))
        for count in (-1, 0, 1)
    )
    leans = (below - above) / (below + above - 2 * here).clamp_min(1e-6)
    suspects = leans.abs().argsort(descending=True)[: min(SUSPECTS, (leans.abs() > LEAN).sum())]
    options = [_aliased(fit, runs[run] * leans[run].sign(), period) for run in suspects]
    # The maps follow the central shot most, so its misfit hardly leans.
    central = runs[runs[:, fit.data.central_line]][0]
    options += [_aliased(fit, count * central, period) for count in (-1, 1)] if doubt_centre else []
    options += [guess] if (guess := guess_aliases(fit)) is not fit else []
    least = _tried(fit)[1] - LEAST_GAIN if options else 0
    return next((trial for trial, misfit in map(_tried, options) if misfit < least), None)


def _folding(fit: Fit) -> tuple[Tensor, int] | None:
    """A line of each shot, and how far apart a shot's lines are, if not side by side."""
    layout = fit.data.shot_layout(fit.data.scan.measured)
    return (layout.first_lines, layout.period) if layout and layout.period > 1 else None


def _aliased(fit: Fit, counts: Tensor, period: int) -> Fit:
    """With each line shifted by `counts` (phase,) aliases, and a phase that makes up for it."""
    other, width = copy(fit), len(counts)
    alias = fit.poses.new_tensor([0, 0, width * fit.data.scan.spacing[1] / period])
    other.poses = fit.poses + counts[:, None] * alias
    turns = counts * centred_axis(width, counts.device) / period
    other.phases = torch.exp(1j * (fit.phases + 2 * torch.pi * turns)).angle()
    return other


def _tried(fit: Fit) -> tuple[Fit, float]:
    """With maps that have adapted, and its score. Where the coils are unsure, the phases decide."""
    trial = copy(fit)
    trial.improve(TRIAL_ROUNDS, heat=HEAT)
    shots = len(fit.data.scan.shots.unique())
    spread = math.log(1 - _agreement(fit) + LEAST_SPREAD) * shots / 2
    return trial, float(_log_misfits(trial).mean()) + PHASE_WEIGHT * spread


def _agreement(fit: Fit) -> float:
    """1 if all phases are alike, and 0 if they go right round."""
    return float(torch.exp(1j * fit.phases[fit.used]).mean().abs())


def _log_misfits(fit: Fit) -> Tensor:
    return fit.errors(fit.used).clamp_min(1e-6).log()
