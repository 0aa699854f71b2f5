"""Choosing a model of motion for a scan that acquires one line at a time."""

import math

from torch import Tensor

from mocobench.rigid.evidence import WORTH_TESTING, supported
from mocobench.rigid.excursions import (
    fit_excursions,
    fit_still,
    rest_of,
    rests_exactly,
    settled,
)
from mocobench.rigid.fit import Fit
from mocobench.rigid.measurement import Measurement
from mocobench.rigid.mending import at_moves, mended, outliers
from mocobench.rigid.search import Reach
from mocobench.rigid.trajectory import (
    continue_trajectory,
    fit_trajectory,
    follow_drift,
    in_runs,
    is_drift,
    narrowed,
    polished,
    probe,
    recentre,
)

# Costs this close are a tie, which goes to the model with fewer poses.
TIE = 0.02
# Poses are sought with this many of the strongest coils, or twice the undersampling.
FEW_COILS = 4
# With more suspect lines than this share, those at rest cannot predict the others.
MOST_SUSPECTS = 0.6
# A mask that leaves no more than this share of the lines unexplained ends the search.
MOST_UNEXPLAINED = 0.02
POSE_ROUNDS, FILLING_ROUNDS = 2, 2


def fit_lines(
    data: Measurement, mask: Tensor | None, reach: Reach
) -> tuple[Fit | None, Tensor | None]:
    """The best model that has evidence, and the poses of a trajectory if one was fitted."""
    still = fit_still(_lightened(data))
    fits, trajectory = _candidates(still, mask, reach)
    best = min(fits, key=_cost, default=still)
    if best.cost() > still.cost() - WORTH_TESTING:
        return None, trajectory
    best = _or_unsettled(best, reach) if rests_exactly(best) else best
    if not (kept := supported(_from_rest(_or_settled(best)))):
        return None, trajectory
    kept = follow_drift(kept) if is_drift(kept) else kept
    return _at_full_size(_from_rest(_or_settled(polished(kept))), data), trajectory


def _or_unsettled(fit: Fit, reach: Reach) -> Fit:
    """With rests that differ a little, which blur the image but make no line misfit."""
    gain, probed = probe(fit)
    if gain <= TIE:
        return fit
    return min(fit, mended(continue_trajectory(probed, fit.data), reach), key=_cost)


def _or_settled(fit: Fit) -> Fit:
    """With an exact rest, if the head keeps coming back and that explains the scan as well."""
    if rests_exactly(fit) or rest_of(fit) is None:
        return fit
    return min(fit, settled(fit), key=_cost)


def _lightened(data: Measurement) -> Measurement:
    """With only as many coils and samples as the search needs. With one coil, that is all."""
    if len(data.scan.kspace) == 1:
        return data
    coils = max(FEW_COILS, math.ceil(2 / data.scan.measured.float().mean()))
    return narrowed(data.strongest(coils))


def _candidates(still: Fit, mask: Tensor | None, reach: Reach) -> tuple[list[Fit], Tensor | None]:
    data, fits = still.data, []
    if mask is not None and _can_seed(mask, data):
        fits.append(guided := fit_excursions(data, mask, reach))
        if rest_of(guided) is not None and _explains_scan(guided):
            return fits, None
    gain, probed = probe(Fit(data))
    found, poses = still, probed.poses
    if gain > TIE:
        trajectory = fit_trajectory(data)
        fits.append(found := mended(trajectory, reach))
        poses = trajectory.poses
    # A probe cannot follow a large twitch, and many of them lead a trajectory astray.
    if (outliers(found) | found.dropped).any() and _can_seed(suspects := still.misfit > 1, data):
        fits.append(fit_excursions(data, suspects, reach))
    return fits, poses


def _can_seed(mask: Tensor, data: Measurement) -> bool:
    """Whether a search for excursions can start from `mask`."""
    return 0 < float(mask[data.scan.measured].float().mean()) <= MOST_SUSPECTS


def _explains_scan(fit: Fit) -> bool:
    """Whether hardly a line is left to account for."""
    unexplained = fit.dropped | (outliers(fit) & ~at_moves(fit))
    return bool(unexplained.sum() <= MOST_UNEXPLAINED * fit.used.sum())


def _cost(fit: Fit) -> float:
    return fit.cost() - TIE * rests_exactly(fit)


def _from_rest(fit: Fit) -> Fit:
    """With poses counted from the head's mean rest if it has one, or else from the central line."""
    if rests_exactly(fit):
        return fit
    if (rest := rest_of(fit)) is None:
        recentre(fit)
    else:
        fit.count_from(fit.poses[rest].mean(0))
    return fit


def _at_full_size(found: Fit, data: Measurement) -> Fit:
    fit = found.resized(in_runs(data, found.poses))
    fit.poses, fit.used = found.poses * found.used[:, None], found.used
    fit.misfit = found.misfit
    if len(fit.maps) < len(data.scan.kspace):
        fit.maps = data.first_guess[1]
    fit.improve(1)
    fit.improve(POSE_ROUNDS, fit.moved)
    fit.data = data
    fit.improve(FILLING_ROUNDS)
    return fit
