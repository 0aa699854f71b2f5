"""The corrections that the model gives: with poses estimated, with poses known, or with none."""

from collections.abc import Iterator

import torch
from torch import Tensor

from mocobench.reconstruction.excursions import (
    explains_scan,
    find_suspects,
    fit_excursions,
    without_lines,
)
from mocobench.reconstruction.fit import Fit
from mocobench.reconstruction.measurement import Measurement
from mocobench.reconstruction.search import Reach
from mocobench.reconstruction.trajectory import fit_trajectory
from mocobench.scan import Result, Scan

# Poses fitted to the noise of a still scan lower the cost too, but by less than this.
LEAST_GAIN = 0.015
# With more suspect lines than this share, those at rest cannot predict the others.
MOST_SUSPECTS = 0.5
# With the poses fixed, the image changes little after this many rounds.
ROUNDS = 12


def estimate_motion(scan: Scan, mask: Tensor | None, reach: Reach) -> Result:
    """The best of the motion models, or the scan as it is if none beats a head that lay still."""
    data = Measurement.of(scan)
    fits = list(_candidates(data, mask, reach))
    best = min(fits, key=Fit.cost)
    still = Fit(data)
    still.improve(6)
    if VERBOSE:
        print([round(still.cost() - f.cost(), 3) for f in fits], end=" ")
    if best.cost() < still.cost() - LEAST_GAIN:
        return Result(best.final_image(), best.poses, best.moved | best.dropped)
    return Result(scan.image(), still.poses, torch.zeros_like(still.used))


VERBOSE = False


def with_poses(scan: Scan, poses: Tensor) -> Tensor:
    fit = Fit(Measurement.of(scan))
    fit.poses = poses
    fit.improve(ROUNDS)
    return fit.final_image()


def reject_lines(scan: Scan, mask: Tensor, rounds: int) -> Tensor:
    fit = without_lines(Measurement.of(scan), mask)
    fit.improve(rounds)
    return fit.final_image()


def _candidates(data: Measurement, mask: Tensor | None, reach: Reach) -> Iterator[Fit]:
    def plausible(suspects: Tensor) -> bool:
        return 0 < (suspects & data.scan.measured).sum() <= MOST_SUSPECTS * len(data.time_order)

    if not data.is_multishot:
        suspects = mask if mask is not None and plausible(mask) else find_suspects(data)
        if plausible(suspects):
            fit = fit_excursions(data, suspects, reach)
            yield fit
            if explains_scan(fit):
                return
    yield fit_trajectory(data)
