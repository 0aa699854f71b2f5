"""The corrections that the model gives: with poses estimated, with poses known, or with none."""

from collections.abc import Iterator

import torch
from torch import Tensor

from mocobench.core.scan import Result, Scan
from mocobench.rigid.evidence import supported
from mocobench.rigid.excursions import (
    are_excursions,
    explains_scan,
    find_suspects,
    fit_excursions,
    fit_still,
    without_lines,
)
from mocobench.rigid.fit import Fit
from mocobench.rigid.measurement import Measurement
from mocobench.rigid.search import Reach
from mocobench.rigid.trajectory import fit_trajectory

# Poses fitted to noise lower the cost too. A model that gains less is not worth a test.
WORTH_TESTING = 0.05
# Costs this close are a tie, which goes to the model that was tried first.
TIE = 0.02
# In a scan of more samples than this, poses are sought with the strongest few coils, to save time.
LARGE, FEW_COILS = 1_000_000, 4
# With more suspect lines than this share, those at rest cannot predict the others.
MOST_SUSPECTS = 0.6
# With the poses fixed, the image changes little after this many rounds.
ROUNDS = 12


def estimate_motion(scan: Scan, mask: Tensor | None, reach: Reach) -> Result:
    """The best of the motion models, or the scan as it is if there is no evidence for any."""
    data = Measurement.of(scan)
    is_large = data.scan.kspace.numel() > LARGE and len(data.scan.kspace) > FEW_COILS
    still = fit_still(data.strongest(FEW_COILS) if is_large else data)
    best, *rivals = _candidates(still, mask, reach)
    for rival in rivals:
        if rival.cost() < best.cost() - TIE:
            best = rival
    kept = supported(best) if best.cost() < still.cost() - WORTH_TESTING else None
    if kept is None:
        return Result(scan.image(), still.poses, torch.zeros_like(still.used))
    if is_large:
        kept = _with_all_coils(kept, data)
    return Result(kept.final_image(), kept.poses, kept.moved | kept.dropped)


def with_poses(scan: Scan, poses: Tensor) -> Tensor:
    fit = Fit(Measurement.of(scan))
    fit.poses = poses
    fit.improve(ROUNDS)
    return fit.final_image()


def reject_lines(scan: Scan, mask: Tensor, rounds: int) -> Tensor:
    fit = without_lines(Measurement.of(scan), mask)
    fit.improve(rounds)
    return fit.final_image()


def _candidates(still: Fit, mask: Tensor | None, reach: Reach) -> Iterator[Fit]:
    data = still.data
    if mask is not None and _can_seed(mask, data):
        excursions = fit_excursions(data, mask, reach)
        yield excursions
        if explains_scan(excursions):
            return
    # Strong ghosts can hide excursions from the misfits, so this fit never ends the search.
    elif _can_seed(suspects := find_suspects(still), data):
        yield fit_excursions(data, suspects, reach)
    trajectory = fit_trajectory(data)
    yield trajectory
    # A trajectory cannot follow a large twitch, but it does show where each one is.
    rest = trajectory.poses[data.scan.measured].quantile(0.5, dim=0)
    away = ((trajectory.poses - rest).norm(dim=1) > 0.5) & data.scan.measured
    if _can_seed(away, data) and are_excursions(away, data):
        yield fit_excursions(data, away, reach)


def _with_all_coils(found: Fit, data: Measurement) -> Fit:
    fit = Fit(data)
    fit.poses, fit.used = found.poses, found.used
    fit.improve(ROUNDS // 2)
    return fit


def _can_seed(mask: Tensor, data: Measurement) -> bool:
    """Whether a search for excursions can start from `mask`."""
    share = float(mask[data.scan.measured].float().mean())
    return not data.scan.is_multishot and 0 < share <= MOST_SUSPECTS
