"""Ways to reach the right poses, since the joint fit only finds those that are near."""

import torch
from torch import Tensor

from mocobench.physics.fourier import centred_axis, fft, ifft, resize_centred
from mocobench.physics.motion import line_groups
from mocobench.reconstruction.fit import Fit
from mocobench.reconstruction.measurement import Measurement
from mocobench.reconstruction.search import PoseSearch

MATCH = 0.35
STEPS = 8
GROW = 4
FINAL = 5


def without_lines(data: Measurement, mask: Tensor, rounds: int) -> Fit:
    fit = Fit(data)
    fit.used &= ~mask
    # Motion barely changes the innermost lines, so they make a better start than zeros.
    inner = centred_axis(len(mask), mask.device).abs() <= 3
    fit.image = ifft(fft(fit.image) * (~mask | inner))
    fit.improve(rounds, STEPS)
    return fit


def with_poses(data: Measurement, poses: Tensor) -> Fit:
    fit = Fit(data)
    fit.poses = poses
    fit.expects_blur = True
    fit.improve(12, STEPS)
    return fit


def from_clean_lines(data: Measurement, mask: Tensor, rotation: float, translation: float) -> Fit:
    fit = without_lines(data, mask, 5)
    fit.expects_blur = True
    suspect = mask & data.scan.measured
    for _ in range(2):
        outliers = _outliers(fit)
        suspect |= outliers
        if outliers.any():
            fit.used &= ~outliers
            fit.improve(1, STEPS)
        waiting = suspect & ~fit.used
        if waiting.any():
            matches = _place(fit, waiting, rotation, translation)
            fit.used |= waiting & (matches > MATCH)
        fit.improve(3, STEPS, suspect & fit.moved)
    fit.improve(FINAL - 3, STEPS, suspect & fit.moved)
    return fit


def from_centre(data: Measurement, rotation: float, translation: float) -> Fit:
    fit = Fit(data)
    scan = data.scan
    distances = centred_axis(data.shape[1], scan.shots.device).abs()
    free = _off_centre(data)
    radius = 2
    fit.used &= distances <= radius
    fit.image = ifft(fft(fit.image) * fit.used)
    while True:
        fit.improve(1, STEPS, free)
        radius += max(2, min(GROW, radius // 4), radius // 12)
        waiting = scan.measured & ~fit.used & (distances <= radius)
        if fit.used.equal(scan.measured):
            break
        if waiting.any():
            _place(fit, waiting, rotation, translation)
            fit.used |= waiting
    fit.improve(FINAL, 2 * STEPS, free)
    return fit


def coarse_to_fine(data: Measurement) -> Fit:
    poses = data.scan.kspace.real.new_zeros(int(data.scan.shots.max()) + 1, 3)
    previous = None
    for factor in (8, 4, 2, 1):
        if factor > 1 and min(data.shape) // factor < 32:
            continue
        level = data.coarse(factor)
        fit = Fit(level)
        shots, measured = level.scan.shots, level.scan.measured
        fit.poses = poses[shots] * measured[:, None]
        if previous:
            fit.maps = previous.maps
            fit.image = ifft(resize_centred(fft(previous.image), level.shape)) * 2
        fit.improve(FINAL if factor == 1 else 8, STEPS, _off_centre(level))
        poses[shots[measured]] = fit.poses[measured]
        previous = fit
    return fit


def _off_centre(data: Measurement) -> Tensor:
    """The lines of every shot but the one that sets the reference pose."""
    scan = data.scan
    distances = centred_axis(data.shape[1], scan.shots.device).abs()
    central = scan.shots[scan.measured][distances[scan.measured].argmin()]
    return scan.measured & (scan.shots != central)


def _outliers(fit: Fit) -> Tensor:
    lines = (fit.used & ~fit.moved).nonzero()[:, 0]
    misfit = fit.misfit[lines]
    padded = torch.nn.functional.pad(misfit[None], (7, 7), "replicate")[0]
    typical = padded.unfold(0, 15, 1).median(1).values
    return torch.zeros_like(fit.used).index_put((lines,), misfit > 3 * typical.clamp_min(fit.data.noise / 2))


def _place(fit: Fit, waiting: Tensor, rotation: float, translation: float) -> Tensor:
    """Give the waiting lines their most likely poses, and say how well each matches (phase,)."""
    search = PoseSearch(fit, rotation, translation)
    matches = torch.zeros_like(fit.variances)
    lines = (fit.used | waiting).nonzero()[:, 0]
    lines = lines[fit.data.scan.shots[lines].argsort(stable=True)]
    runs = line_groups(waiting[lines])
    for run in range(int(runs.max()) + 1):
        members = (runs == run).nonzero()[:, 0]
        before, after = (
            fit.poses[lines[index]] if 0 <= index < len(lines) else None
            for index in (int(members[0]) - 1, int(members[-1]) + 1)
        )
        chosen = lines[members]
        fit.poses[chosen], matches[chosen] = search.place(chosen, before, after)
    return matches
