"""Motion in which most lines are at rest: find the others, and search for their poses."""

import torch
from torch import Tensor
from torch.nn import functional

from mocobench.physics.fourier import fft, ifft
from mocobench.physics.motion import line_groups
from mocobench.reconstruction.fit import Fit
from mocobench.reconstruction.measurement import Measurement
from mocobench.reconstruction.search import PoseSearch, Reach

# A line whose best correlation with the image is below this has no rigid pose, and is dropped.
MATCH = 0.35
# At this distrust, a line that disagrees with its neighbours soon loses all its weight.
SUSPICION = 4.0
# A line is an outlier when its misfit exceeds this much noise, and three times its neighbours'.
OUTLIER = 1.0
PASSES = 6
# Within an excursion, the head holds still to this many mm or degrees.
DRIFT = 0.003
CLEAN = 5
REFINE = 3


def without_lines(data: Measurement, mask: Tensor) -> Fit:
    """A fit, yet to be improved, that ignores the lines in `mask`."""
    fit = Fit(data, DRIFT)
    fit.used &= ~mask
    # Motion barely changes the innermost lines, so they make a better start than zeros.
    fit.image = ifft(fft(fit.image) * (~mask | (data.distances <= 3)))
    return fit


def find_suspects(data: Measurement) -> Tensor:
    """(phase,): the lines that disagree with the rest, found without a detector."""
    fit = Fit(data)
    fit.improve(1, heat=10)
    fit.improve(5, distrust=SUSPICION)
    return _bridge(fit.misfit > OUTLIER, data.time_order)


def fit_excursions(data: Measurement, mask: Tensor, reach: Reach) -> Fit:
    """`mask` need only be roughly right: misfits add lines to it, and the search clears them."""
    fit = without_lines(data, mask)
    fit.improve(CLEAN, distrust=SUSPICION)
    for index in range(PASSES):
        outliers = _outliers(fit)
        if outliers.any():
            fit.used &= ~_bridge(outliers, data.time_order)
            fit.improve(2)
        elif index > 1:
            break
        _place(fit, reach)
        fit.improve(REFINE, fit.moved, distrust=SUSPICION)
    fit.improve(2, fit.moved)
    return fit


def explains_scan(fit: Fit) -> bool:
    """Whether the head made brief, clear excursions and no line is left to account for."""
    order = fit.data.time_order
    runs = line_groups(fit.moved[order])
    if runs.max() < 1:
        return False
    brief = runs[runs >= 0].bincount().max() <= len(order) / 8
    clear = fit.poses[fit.moved].norm(dim=1).quantile(0.25) > 1
    return bool(
        brief and clear and fit.dropped.sum() <= len(order) / 16 and not _outliers(fit).any()
    )


def _outliers(fit: Fit) -> Tensor:
    lines = fit.used.nonzero()[:, 0]
    misfit = fit.misfit[lines]
    around = functional.pad(misfit[None], (7, 7), "replicate")[0].unfold(0, 15, 1)
    limits = (3 * around.quantile(0.5, dim=1)).clamp_min(OUTLIER)
    return torch.zeros_like(fit.used).index_copy(0, lines, misfit > limits)


def _bridge(flags: Tensor, order: Tensor) -> Tensor:
    """Fill short gaps: lines inside an excursion agree with each other, so only its ends show."""
    reach = round(len(order) / 80)
    grown = functional.max_pool1d(flags[order].float()[None], 2 * reach + 1, 1, reach)
    closed = -functional.max_pool1d(-grown, 2 * reach + 1, 1, reach)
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
