"""Mending a fit that is stuck: lines between its misfits are left out, and searched for anew."""

from copy import copy

import torch
from torch import Tensor
from torch.nn import functional

from mocobench.physics.groups import line_groups
from mocobench.rigid.fit import Fit
from mocobench.rigid.search import PoseSearch, Reach

# A line whose best correlation with the image is below this has no pose that the search can see.
MATCH = 0.35
# At this distrust, a line that disagrees with its neighbours soon loses all its weight.
SUSPICION = 4.0
# An outlier's misfit exceeds the noise, and this many times that of the better lines within NEAR.
OUTLIER, NEAR = 3.0, 15
# The shares of lines that can be left out at once, and left out with their mirror images.
MOST_LEFT_OUT, MOST_UNMIRRORED = 1 / 3, 1 / 8
# The search is no better than this many mm or degrees, so a pose that near to its find is kept.
PRECISION = 0.5
# A move of this many mm or degrees is too small for the search to see, but not for the fit.
NUDGE = 0.1
# Without the lines this near to the centre there is no image to predict from.
INNERMOST = 3
# After a pass the image has yet to settle, which can hide a gain and add this much to the cost.
UNSETTLED = 0.02
MOST_PASSES, FILLING_ROUNDS, POSE_ROUNDS = 7, 3, 4


def mended(fit: Fit, reach: Reach, holds_rest: bool = False) -> Fit:
    """After passes of search that each did no harm. Lines at rest stay there if `holds_rest`."""
    searched, confirmed = torch.zeros_like(fit.used), torch.zeros_like(fit.used)
    least = fit.cost()
    for _ in range(MOST_PASSES):
        flagged = (outliers(fit) & ~(confirmed & at_moves(fit))) | fit.dropped
        suspects = with_gaps(flagged | _at_jumps(fit), fit.data.time_order, searched)
        if not (suspects & ~searched).any():
            break
        searched |= suspects
        trial, is_match = _replaced(fit, suspects, flagged, reach)
        trial.poses[flagged & confirmed & is_match & ~trial.moved] = NUDGE
        if not (trial.poses.equal(fit.poses) and trial.used.equal(fit.used)):
            _refine(trial, holds_rest)
            if (cost := trial.cost()) > least + UNSETTLED:
                continue
            fit, least = trial, min(least, cost)
        confirmed |= is_match
    return fit


def outliers(fit: Fit) -> Tensor:
    """(phase,): lines in use whose misfit is high, and well above that of the lines around."""
    lines = fit.used.nonzero()[:, 0]
    misfit, near = fit.misfit[lines], min(NEAR, len(lines) - 1)
    around = functional.pad(misfit[None], (near, near), "reflect")[0].unfold(0, 2 * near + 1, 1)
    limits = (OUTLIER * around.quantile(0.25, dim=1)).clamp_min(1)
    return torch.zeros_like(fit.used).index_copy(0, lines, misfit > limits)


def is_away(fit: Fit, distance: float = PRECISION) -> Tensor:
    """(phase,): lines further than `distance` mm or degrees from the usual pose."""
    return (fit.poses - fit.poses[fit.used].median(0).values).norm(dim=1) > distance


def at_moves(fit: Fit) -> Tensor:
    """(phase,): moved lines and their neighbours, which cross, and so misfit even when right."""
    return functional.max_pool1d(is_away(fit).float()[None], 5, 1, 2)[0].bool()


def with_gaps(flagged: Tensor, order: Tensor, searched: Tensor) -> Tensor:
    """`flagged` and the runs between them, from the shortest up, while others can predict them.

    Lines in one pose agree with each other, so only the ends of a wrong run show in the misfits.
    """
    gaps, suspects = line_groups(~flagged[order]), flagged
    for gap in gaps[gaps >= 0].bincount().argsort(stable=True):
        lines = order[gaps == gap]
        wider = suspects.index_fill(0, lines, True)
        unmirrored = wider & wider.flip(0).roll(1 - len(wider) % 2)
        if (
            not searched[lines].all()
            and wider.sum() <= MOST_LEFT_OUT * len(order)
            and unmirrored.sum() <= MOST_UNMIRRORED * len(order)
        ):
            suspects = wider
    return suspects


def _at_jumps(fit: Fit) -> Tensor:
    """(phase,): the first line after each jump."""
    order = fit.data.time_order
    jumps = fit.poses[order].diff(dim=0).norm(dim=1) > 2 * PRECISION
    return torch.zeros_like(fit.used).index_copy(0, order[1:], jumps)


def _replaced(fit: Fit, suspects: Tensor, flagged: Tensor, reach: Reach) -> tuple[Fit, Tensor]:
    """With `suspects` where the search puts them, and which match. `flagged` ones must."""
    trial = _leaving_out(fit, suspects)
    poses, is_match = _find_poses(trial, reach)
    is_new = is_match & ((poses - fit.poses).norm(dim=1) > PRECISION)
    trial.poses = torch.where(is_new[:, None], poses, fit.poses)
    trial.used = is_match | (fit.used & ~flagged)
    return trial, is_match


def _refine(fit: Fit, holds_rest: bool) -> None:
    fit.improve(1)
    fit.improve(POSE_ROUNDS, fit.moved if holds_rest else fit.used, distrust=SUSPICION)
    if holds_rest:
        fit.poses = fit.poses * (fit.poses.norm(dim=1, keepdim=True) > NUDGE / 2)


def _leaving_out(fit: Fit, lines: Tensor) -> Fit:
    """With an image that owes nothing to `lines` (phase,), but for the innermost."""
    other = copy(fit)
    other.used, other.misfit = fit.used & ~lines, fit.misfit * ~lines
    if (in_image := lines & fit.used & (fit.data.distances > INNERMOST)).any():
        model = fit.model(in_image)
        other.image = fit.image - model.adjoint(model.forward(fit.image) * model.in_band)
    other.improve(FILLING_ROUNDS, distrust=SUSPICION)
    return other


def _find_poses(fit: Fit, reach: Reach) -> tuple[Tensor, Tensor]:
    """Poses (phase, 3) with the likeliest for each dropped line, and which of those match."""
    search, order = PoseSearch(fit, reach), fit.data.time_order
    poses, matches = fit.poses.clone(), torch.zeros_like(fit.misfit)
    runs = line_groups(fit.dropped[order])
    for run in range(int(runs.max()) + 1):
        members = (runs == run).nonzero()[:, 0]
        before, after = (
            fit.poses[order[index]] if 0 <= index < len(order) else fit.poses.new_zeros(3)
            for index in (int(members[0]) - 1, int(members[-1]) + 1)
        )
        lines = order[members]
        poses[lines], matches[lines] = search.place(lines, before, after)
    return poses, matches > MATCH
