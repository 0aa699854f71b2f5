"""Motion in which no line need be at rest: a pose for every shot, from coarse to fine."""

from torch import Tensor

from mocobench.physics.fourier import fft, ifft, resize_centred
from mocobench.reconstruction.fit import Fit
from mocobench.reconstruction.measurement import Measurement

# In fewer pixels a side, ringing looks too much like motion. A shot of many lines can take half.
COARSEST = 96
# Pretending that noise is this share of the peak hides fine ghosts, and so most local minima.
FIRST_HEAT, COOLING, LEAST_HEAT = 0.06, 0.92, 0.02
LAST_HEATS = (0.013, 0.0, 0.0)
# Slow changes of pose barely alter the cost, and without momentum they take hundreds of rounds.
MOMENTUM = 0.9
# A level ends when poses change by less than this many mm or degrees, on average, in a round.
SETTLED = 0.005
FEWEST_ROUNDS, MOST_ROUNDS, MOST_FINER_ROUNDS = 6, 40, 20


def fit_trajectory(data: Measurement) -> Fit:
    coarsest = COARSEST // 2 if data.is_multishot else COARSEST
    halvings = max(1, min(data.shape) // coarsest).bit_length() - 1
    fit = Fit(data.coarse(2**halvings))
    _descend(fit, MOST_ROUNDS)
    for halving in reversed(range(halvings)):
        fit = _refined(fit, data.coarse(2**halving))
        _descend(fit, MOST_FINER_ROUNDS)
    for heat in LAST_HEATS:
        fit.improve(1, _off_centre(data), heat)
    return fit


def _refined(coarse: Fit, data: Measurement) -> Fit:
    """At twice the resolution. A new line starts in the pose of the shot nearest in time."""
    fit, known = Fit(data), coarse.data.scan
    nearest = (data.scan.shots[:, None] - known.shots[known.measured]).abs().argmin(1)
    fit.poses = coarse.poses[known.measured][nearest] * data.scan.measured[:, None]
    fit.maps = coarse.maps
    fit.image = 2 * ifft(resize_centred(fft(coarse.image), data.shape))
    return fit


def _descend(fit: Fit, most_rounds: int) -> None:
    free = _off_centre(fit.data)
    last_image, last_poses = fit.image, fit.poses
    for index in range(most_rounds):
        image, poses = fit.image, fit.poses
        # The first round fills in the image, which is no trend to follow.
        momentum = min(MOMENTUM, max(0, index - 1) / (index + 1))
        fit.image = image + momentum * (image - last_image)
        fit.poses = poses + momentum * (poses - last_poses)
        last_image, last_poses = image, poses
        fit.improve(1, free, max(LEAST_HEAT, FIRST_HEAT * COOLING**index))
        if index + 1 >= FEWEST_ROUNDS and (fit.poses - poses).abs().mean() < SETTLED:
            return


def _off_centre(data: Measurement) -> Tensor:
    """The lines of every shot but the one that sets the reference pose."""
    scan = data.scan
    central = scan.shots[scan.measured][data.distances[scan.measured].argmin()]
    return scan.measured & (scan.shots != central)
