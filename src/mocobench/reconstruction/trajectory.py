"""Motion in which no line need be at rest: a pose for every shot, from coarse to fine."""

import torch
from torch import Tensor

from mocobench.physics.fourier import fft, ifft, resize_centred
from mocobench.reconstruction.fit import Fit
from mocobench.reconstruction.measurement import Measurement

COARSEST = 96
# Pretending that there is more noise hides fine ghosts, and with them most local minima.
HOTTEST, COOLEST = 100.0, 5.0
# Slow changes of pose barely alter the cost, and without momentum they take hundreds of rounds.
MOMENTUM = 0.9
ROUNDS = 18
SHOT_ROUNDS = 6
FINE = 18


def fit_trajectory(data: Measurement) -> Fit:
    halvings = max(1, min(data.shape) // COARSEST).bit_length() - 1
    fit = None
    for halving in range(halvings, -1, -1):
        fit = _start(data.coarse(2**halving), fit)
        _anneal(fit, SHOT_ROUNDS if data.is_multishot else ROUNDS if halving else FINE)
    assert fit
    fit.improve(2, _off_centre(data))
    return fit


def _start(data: Measurement, coarser: Fit | None) -> Fit:
    """Each line starts in the pose of the coarser fit's shot that is nearest in time."""
    fit = Fit(data)
    if coarser:
        known = coarser.data.scan
        nearest = (data.scan.shots[:, None] - known.shots[known.measured]).abs().argmin(1)
        fit.poses = coarser.poses[known.measured][nearest] * data.scan.measured[:, None]
        fit.maps = coarser.maps
        fit.image = 2 * ifft(resize_centred(fft(coarser.image), data.shape))
    return fit


def _anneal(fit: Fit, rounds: int) -> None:
    free = _off_centre(fit.data)
    last_image, last_poses = fit.image, fit.poses
    for index in range(rounds):
        image, poses = fit.image, fit.poses
        # The first round of a level fills in the image, which is no trend to follow.
        momentum = min(MOMENTUM, max(0, index - 1) / (index + 1))
        fit.image = image + momentum * (image - last_image)
        fit.poses = poses + momentum * (poses - last_poses)
        last_image, last_poses = image, poses
        fit.improve(1, free, HOTTEST * (COOLEST / HOTTEST) ** (index / (rounds - 1)))


def _off_centre(data: Measurement) -> Tensor:
    """The lines of every shot but the one that sets the reference pose."""
    scan = data.scan
    central = scan.shots[scan.measured][data.distances[scan.measured].argmin()]
    return scan.measured & (scan.shots != central)
