"""Choosing a model of motion for a scan that acquires one line at a time."""

from torch import Tensor

from mocobench.rigid.evidence import WORTH_TESTING, supported
from mocobench.rigid.excursions import (
    are_excursions,
    explains_scan,
    find_suspects,
    fit_excursions,
    fit_still,
)
from mocobench.rigid.fit import Fit
from mocobench.rigid.measurement import Measurement
from mocobench.rigid.search import Reach
from mocobench.rigid.trajectory import fit_trajectory

# Costs this close are a tie, which goes to the model that was tried first.
TIE = 0.02
# In a scan of more samples than this, poses are sought with the strongest few coils, to save time.
LARGE, FEW_COILS, ALL_COIL_ROUNDS = 1_000_000, 4, 6
# With more suspect lines than this share, those at rest cannot predict the others.
MOST_SUSPECTS = 0.6


def fit_lines(
    data: Measurement, mask: Tensor | None, reach: Reach
) -> tuple[Fit | None, Tensor | None]:
    """The best model that has evidence, and the poses of a trajectory if one was fitted."""
    is_large = data.scan.kspace.numel() > LARGE and len(data.scan.kspace) > FEW_COILS
    still = fit_still(data.strongest(FEW_COILS) if is_large else data)
    (best, *rivals), trajectory = _candidates(still, mask, reach)
    for rival in rivals:
        if rival.cost() < best.cost() - TIE:
            best = rival
    kept = supported(best) if best.cost() < still.cost() - WORTH_TESTING else None
    return _with_all_coils(kept, data) if kept and is_large else kept, trajectory


def _candidates(still: Fit, mask: Tensor | None, reach: Reach) -> tuple[list[Fit], Tensor | None]:
    data, fits = still.data, []
    if mask is not None and _can_seed(mask, data):
        fits.append(fit_excursions(data, mask, reach))
        if explains_scan(fits[0]):
            return fits, None
    # Strong ghosts can hide excursions from the misfits, so this fit never ends the search.
    elif _can_seed(suspects := find_suspects(still), data):
        fits.append(fit_excursions(data, suspects, reach))
    fits.append(trajectory := fit_trajectory(data))
    # A trajectory cannot follow a large twitch, but it does show where each one is.
    rest = trajectory.poses[data.scan.measured].quantile(0.5, dim=0)
    away = ((trajectory.poses - rest).norm(dim=1) > 0.5) & data.scan.measured
    if _can_seed(away, data) and are_excursions(away, data):
        fits.append(fit_excursions(data, away, reach))
    return fits, trajectory.poses


def _with_all_coils(found: Fit, data: Measurement) -> Fit:
    fit = Fit(data)
    fit.poses, fit.used = found.poses, found.used
    fit.improve(ALL_COIL_ROUNDS)
    return fit


def _can_seed(mask: Tensor, data: Measurement) -> bool:
    """Whether a search for excursions can start from `mask`."""
    return 0 < float(mask[data.scan.measured].float().mean()) <= MOST_SUSPECTS
