"""The corrections that the model gives: with poses estimated, with poses known, or with none."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch
from torch import Tensor

from mocobench.core.scan import Result, Scan
from mocobench.physics.fourier import resize_centred
from mocobench.rigid.echo_trains import CHANCE, count_shots, interleaved, lacks_order, period
from mocobench.rigid.excursions import without_lines
from mocobench.rigid.fit import Fit
from mocobench.rigid.line_by_line import fit_lines
from mocobench.rigid.measurement import Measurement
from mocobench.rigid.search import Reach
from mocobench.rigid.shots.fitting import COARSE, fit_shots
from mocobench.rigid.shots.layout import MOST_SHOTS
from mocobench.rigid.trajectory import descend

# With the poses fixed, the coil maps change little after this many rounds.
MAP_ROUNDS = 4
HOT_ROUNDS = 4


@contextmanager
def _one_thread() -> Iterator[None]:
    """The steps are too small to share, and on a busy machine threads would wait for each other."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


@_one_thread()
def estimate_motion(
    scan: Scan, mask: Tensor | None, reach: Reach, other_slices: Sequence[Result] = ()
) -> Result:
    """The best of the motion models, or the scan as it is if there is no evidence for any."""
    count = count_shots([Measurement.of(scan)]) if lacks_order(scan) else None
    ordered = interleaved(scan, count) if count else scan
    fit = _in_shots(ordered, reach, other_slices) if ordered.is_multishot else None
    if fit is None and not (ordered.is_multishot and _is_certain(ordered)):
        lines = Scan.from_kspace(scan.kspace, scan.spacing) if scan.is_multishot else scan
        fit, trajectory = fit_lines(Measurement.of(lines), mask, reach)
        # Shots that differ too little to spoil their neighbours still show in the lines' poses.
        is_open = lacks_order(ordered)
        if is_open and trajectory is not None and (count := period([trajectory[scan.measured]])):
            ordered = interleaved(scan, count)
            fit = _in_shots(ordered, reach, other_slices)
        elif fit:
            ordered = lines
    if fit is None:
        at_rest = scan.kspace.real.new_zeros(len(scan.shots), 3)
        return Result(scan.image(), at_rest, at_rest.any(1), shots=ordered.shots)
    found = fit.final_image(), fit.poses, fit.moved | fit.dropped
    image, poses, flags = (part.to(scan.kspace.device) for part in found)
    return Result(image, poses, flags, shots=ordered.shots)


@_one_thread()
def with_poses(scan: Scan, poses: Tensor, phases: Tensor | None = None, rounds: int = 12) -> Tensor:
    """It takes at most `rounds` at the scan's own resolution."""
    data = Measurement.of(scan).grouped(_groups(poses, scan.measured))
    # With one coil and nothing to fold, single lines are as quick to encode, and more exact.
    if len(scan.kspace) == 1 and (layout := data.shot_layout(scan.measured)) and layout.period == 1:
        data = data.grouped(torch.arange(len(poses), device=poses.device))
    phases = poses.new_zeros(len(poses)) if phases is None else phases
    # The maps are smooth, so the centre of k-space mends them, and far sooner.
    fit = Fit(data.reduced(COARSE) if len(scan.kspace) > 1 else data)
    if fit.data is not data:
        fit.poses, fit.phases = (
            resize_centred(x.t(), fit.data.shape[1:]).t() for x in (poses, phases)
        )
        fit.improve(MAP_ROUNDS)
        fit = fit.resized(data)
    fit.poses, fit.phases = poses, phases
    if len(scan.kspace) == 1:  # Only the prior fills its gaps, and far sooner when hot.
        descend(fit, ~fit.used, HOT_ROUNDS)
    fit.converge(rounds)
    return fit.final_image()


@_one_thread()
def reject_lines(scan: Scan, mask: Tensor, rounds: int) -> Tensor:
    fit = without_lines(Measurement.of(scan), mask)
    fit.improve(rounds)
    return fit.final_image()


def _is_certain(scan: Scan) -> bool:
    """Shots that were guessed, and explain nothing, may be wrong unless the data is emphatic."""
    return scan.order_known or count_shots([Measurement.of(scan)], CHANCE**2) is not None


def _in_shots(scan: Scan, reach: Reach, other_slices: Sequence[Result]) -> Fit | None:
    hints = list(_poses_of_shots(other_slices, scan))
    return fit_shots(Measurement.of(scan.to("cpu")), reach, hints)


def _groups(poses: Tensor, measured: Tensor) -> Tensor:
    """(phase,): lines that share a pose. Evenly spaced ones, if any, are the quickest to encode."""
    lines = torch.arange(len(poses), device=poses.device)
    which = poses.unique(dim=0, return_inverse=True)[1]
    for count in range(2, min(MOST_SHOTS, len(poses) // 2) + 1):
        groups = lines % count
        if len((which * count + groups)[measured].unique()) == len(groups[measured].unique()):
            return groups
    return which


def _poses_of_shots(results: Sequence[Result], scan: Scan) -> Iterator[Tensor]:
    """(shot, 3) from each result that found motion in the same shots."""
    shots = scan.shots.cpu()
    first_lines = (shots == shots[shots >= 0].unique()[:, None]).byte().argmax(1)
    for result in results:
        is_alike = result.shots is not None and torch.equal(result.shots, shots)
        if is_alike and result.poses is not None and result.poses.any():
            yield result.poses[first_lines]
