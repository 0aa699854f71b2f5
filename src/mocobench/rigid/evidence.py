"""Judging a model of motion by lines of k-space that its image was not made from.

Free poses can always make an image look sharper, also in a still scan whose contrast changes along
an echo train. Only poses that the head really took help to predict a line from the others.
"""

from copy import copy

import torch
from torch import Tensor

from mocobench.physics.fourier import centred_axis
from mocobench.rigid.excursions import without_lines
from mocobench.rigid.fit import Fit
from mocobench.rigid.mending import INNERMOST
from mocobench.rigid.trajectory import as_steps, can_drift, central_leap, is_centric, polished

# Poses fitted to noise lower the cost too. A model that gains less is not worth a test.
WORTH_TESTING = 0.05
# How far the log of the error must fall. The poses were fitted to the held-out lines too, and to
# whatever else sets lines apart, which on still scans lowers it by less than half of this.
LEAST_GAIN = 0.12
# How much further it must fall for the slow part of a trajectory, which the prior can invent,
# and further again for each mm of the leap that betrays such an invention.
LEAST_DRIFT_GAIN, GAIN_PER_LEAP = 0.05, 0.12
# How far the cost must fall for a drift in centric order. Still scans gain under half of this.
LEAST_CENTRIC_GAIN = 0.07
HELD_OUT, GOLDEN = 0.2, (5**0.5 - 1) / 2
# Lines are also held out at this many of the largest moves, down to this share of the largest.
MOVES, SMALLEST_MOVE = 8, 0.2
ROUNDS, HEAT = 3, 0.02


def supported(found: Fit) -> Fit | None:
    """As much of the motion in `found` as held-out lines bear out: all, its steps, or none."""
    steps = as_steps(found) if can_drift(found) else None
    # A slow drift leaves neighbours in agreement, so held-out lines can miss it. But where lines
    # share the poses of their mirror images, the prior cannot pass phase off as motion.
    if steps and is_centric(found) and _lead(found, steps) > LEAST_CENTRIC_GAIN:
        return found
    eligible = found.used & (found.data.distances > INNERMOST)
    at_moves = _lines_at_moves(found, eligible)
    if not at_moves.any():
        return None
    held_out = at_moves | (eligible & _spread(eligible) & ~at_moves.roll(1) & ~at_moves.roll(-1))
    still = copy(found)
    still.poses, still.phases, still.used = (
        0 * found.poses,
        0 * found.phases,
        found.data.scan.measured,
    )
    baseline, errors = _log_errors(still, held_out), _log_errors(found, held_out)
    if steps:
        with_steps = _log_errors(steps, held_out)
        if (with_steps - errors).mean() < LEAST_DRIFT_GAIN + GAIN_PER_LEAP * central_leap(found):
            found, errors = steps, with_steps
    # Ghosts spoil every line a little, and a lasting move spoils those beside it a lot.
    gains = baseline - errors
    return found if (gains.mean() + gains[at_moves[held_out]].mean()) / 2 > LEAST_GAIN else None


def _lead(fit: Fit, rival: Fit) -> float:
    """How much lower the cost of `fit` is, once both have had the same rounds."""
    return polished(rival).cost() - polished(fit).cost()


def _log_errors(fit: Fit, held_out: Tensor) -> Tensor:
    """(line,): how well `fit`'s poses predict each held-out line. All models get the same care."""
    trial = without_lines(fit.data, held_out | fit.dropped)
    trial.poses, trial.phases, trial.maps = fit.poses, fit.phases, fit.maps
    trial.improve(ROUNDS, heat=HEAT)
    trial.improve(ROUNDS)
    return trial.errors(held_out).clamp_min(1e-6).log()


def _spread(lines: Tensor) -> Tensor:
    """(phase,). Golden steps hit no two neighbours or mirror images, and fall on every shot."""
    return (centred_axis(len(lines), lines.device) * GOLDEN - HELD_OUT / 2) % 1 < HELD_OUT


def _lines_at_moves(fit: Fit, eligible: Tensor) -> Tensor:
    """(phase,): lines whose pose differs most from their neighbour's, or beside dropped ones."""
    lines = fit.data.scan.measured.nonzero()[:, 0]
    poses, dropped = fit.poses[lines], fit.dropped[lines]
    sizes = poses.diff(dim=0, prepend=poses[:1]).norm(dim=1) + (dropped.roll(1) | dropped.roll(-1))
    sizes = sizes * eligible[lines]
    chosen = torch.zeros_like(eligible)
    for index in sizes.argsort(descending=True, stable=True)[:MOVES]:
        line = int(lines[index])
        if sizes[index] > SMALLEST_MOVE * sizes.max():
            chosen[line] = not chosen[max(line - 2, 0) : line + 3].any()
    return chosen
