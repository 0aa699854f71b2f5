"""Motion in which the head keeps coming back to rest, or nearly so."""

from copy import copy

from torch import Tensor

from mocobench.physics.fourier import fft, ifft
from mocobench.rigid.fit import Fit
from mocobench.rigid.measurement import Measurement
from mocobench.rigid.mending import INNERMOST, SUSPICION, is_away, mended
from mocobench.rigid.search import Reach

# Between its moves, such a head holds still to this many mm or degrees.
DRIFT = 0.003
# A head rests if this share of the lines lie within so many mm or degrees of its usual pose.
RESTING_SHARE, NEAR_REST = 0.4, 1.0


def without_lines(data: Measurement, mask: Tensor) -> Fit:
    """A fit, yet to be improved, that ignores the lines in `mask`."""
    fit = Fit(data, DRIFT)
    fit.used &= ~mask
    # Motion barely changes the innermost lines, so they make a better start than zeros.
    fit.image = ifft(fft(fit.image) * (~mask | (data.distances <= INNERMOST)))
    return fit


def fit_still(data: Measurement, mask: Tensor | None = None) -> Fit:
    """A fit with no motion and without `mask`, in which lines that disagree with the rest show."""
    fit = Fit(data) if mask is None else without_lines(data, mask)
    fit.improve(1, heat=0.02)
    fit.improve(4, distrust=SUSPICION)
    return fit


def fit_excursions(data: Measurement, mask: Tensor, reach: Reach) -> Fit:
    """`mask` need only be roughly right: misfits add lines to it, and the search clears them."""
    return mended(fit_still(data, mask), reach, holds_rest=True)


def rests_exactly(fit: Fit) -> bool:
    """Whether many lines have not moved at all."""
    return bool((~fit.moved)[fit.used].float().mean() >= RESTING_SHARE)


def rest_of(fit: Fit) -> Tensor | None:
    """(phase,): the lines near the usual pose, if the head kept springing back to it."""
    is_near = fit.used & ~is_away(fit, NEAR_REST)
    order = fit.data.time_order
    order = order[fit.used[order]]
    is_sudden = fit.poses[order].diff(dim=0).norm(dim=1) > NEAR_REST
    crossings = is_near[order].int().diff() * is_sudden
    returns = min((crossings > 0).sum(), (crossings < 0).sum())
    # Lasting moves can come back once by chance. The central line then makes as good a rest.
    needed = 2 if is_near[fit.data.central_line] else 1
    return is_near if returns >= needed and is_near.sum() >= RESTING_SHARE * len(order) else None


def settled(found: Fit) -> Fit:
    """With the usual pose as rest, and the lines that are nearly in it exactly so."""
    fit = copy(found)
    fit.count_from(found.poses[found.used].median(0).values)
    fit.poses, fit.drift = fit.poses * (is_away(found) & found.used)[:, None], DRIFT
    fit.improve(1)
    fit.improve(3, fit.moved, distrust=SUSPICION)
    return fit
