"""Motion in which most lines are at rest: find the others, and search for their poses."""

import torch
from torch import Tensor
from torch.nn import functional

from mocobench.physics.fourier import fft, ifft
from mocobench.physics.groups import line_groups
from mocobench.rigid.fit import Fit
from mocobench.rigid.measurement import Measurement
from mocobench.rigid.search import PoseSearch, Reach

# A line whose best correlation with the image is below this has no rigid pose, and is dropped.
MATCH = 0.35
# At this distrust, a line that disagrees with its neighbours soon loses all its weight.
SUSPICION = 4.0
# The misfit that makes an outlier. Moved lines also carry the errors of interpolation.
OUTLIER, MOVED_OUTLIER = 1.0, 6.0
# Within an excursion, the head holds still to this many mm or degrees.
DRIFT = 0.003
# A move of this many mm or degrees is too small for the search to see, but not for the fit.
NUDGE = 0.1
MOST_PASSES = 6
# Motion that goes on for more than this share of the lines is lasting.
LONGEST_EXCURSION = 1 / 8


def without_lines(data: Measurement, mask: Tensor) -> Fit:
    """A fit, yet to be improved, that ignores the lines in `mask`."""
    fit = Fit(data, DRIFT)
    fit.used &= ~mask
    # Motion barely changes the innermost lines, so they make a better start than zeros.
    fit.image = ifft(fft(fit.image) * (~mask | (data.distances <= 3)))
    return fit


def fit_still(data: Measurement) -> Fit:
    """A fit with no motion, in which the lines that disagree with the rest stand out."""
    fit = Fit(data)
    fit.improve(1, heat=0.02)
    fit.improve(5, distrust=SUSPICION)
    return fit


def find_suspects(still: Fit) -> Tensor:
    """(phase,): a mask of the corrupted lines that needs no detector."""
    return _bridge(still.misfit > OUTLIER, still.data.time_order)


def fit_excursions(data: Measurement, mask: Tensor, reach: Reach) -> Fit:
    """`mask` need only be roughly right: misfits add lines to it, and the search clears them."""
    fit = without_lines(data, mask)
    fit.improve(5, distrust=SUSPICION)
    searched = torch.zeros_like(mask)
    for index in range(MOST_PASSES):
        outliers = _outliers(fit)
        if outliers.any():
            fit.used &= ~_bridge(outliers, data.time_order)
            fit.improve(2)
        elif index > 1:
            break
        stubborn = outliers & searched
        searched |= fit.dropped
        _place(fit, reach)
        fit.poses[stubborn & fit.used & ~fit.moved] = NUDGE
        fit.improve(3, fit.moved, distrust=SUSPICION)
        fit.poses[fit.poses.norm(dim=1) < NUDGE / 2] = 0
    fit.improve(2, fit.moved)
    fit.improve(1)
    return fit


def are_excursions(mask: Tensor, data: Measurement) -> bool:
    """Whether the lines in `mask` make several brief runs in time."""
    runs = line_groups(mask[data.time_order])
    return bool(
        runs.max() >= 1 and runs[runs >= 0].bincount().max() <= LONGEST_EXCURSION * len(runs)
    )


def explains_scan(fit: Fit) -> bool:
    """Whether the head made brief, clear excursions and no line is left to account for."""
    return bool(
        are_excursions(fit.moved, fit.data)
        and fit.poses[fit.moved].norm(dim=1).quantile(0.25) > 1
        and fit.dropped.sum() <= fit.used.sum() / 16
        and not _outliers(fit).any()
    )


def _outliers(fit: Fit) -> Tensor:
    """(phase,): lines in use whose misfit is high, and well above that of the lines around."""
    lines = fit.used.nonzero()[:, 0]
    misfit = fit.misfit[lines]
    around = functional.pad(misfit[None], (7, 7), "replicate")[0].unfold(0, 15, 1)
    least = torch.where(fit.moved[lines], MOVED_OUTLIER, OUTLIER)
    limits = torch.maximum(3 * around.quantile(0.5, dim=1), least)
    return torch.zeros_like(fit.used).index_copy(0, lines, misfit > limits)


def _bridge(flags: Tensor, order: Tensor) -> Tensor:
    """Fill short gaps: lines inside an excursion agree with each other, so only its ends show."""
    half = round(len(order) / 90)
    grown = functional.max_pool1d(flags[order].float()[None], 2 * half + 1, 1, half)
    closed = -functional.max_pool1d(-grown, 2 * half + 1, 1, half)
    return flags.index_copy(0, order, closed[0].bool())


def _place(fit: Fit, reach: Reach) -> None:
    """Give each run of dropped lines its most likely poses, and take back the lines that match."""
    search = PoseSearch(fit, reach)
    order = fit.data.time_order
    runs = line_groups(fit.dropped[order])
    for run in range(int(runs.max()) + 1):
        members = (runs == run).nonzero()[:, 0]
        before, after = (
            fit.poses[order[index]] if 0 <= index < len(order) else fit.poses.new_zeros(3)
            for index in (int(members[0]) - 1, int(members[-1]) + 1)
        )
        lines = order[members]
        poses, matches = search.place(lines, before, after)
        fit.used[lines] = matches > MATCH
        fit.poses[lines] = poses * fit.used[lines, None]
