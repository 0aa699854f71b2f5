"""A pose and a phase for every shot: searched for, and then fitted from coarse to fine."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from mocobench.rigid.fit import Fit
from mocobench.rigid.measurement import Measurement
from mocobench.rigid.search import Reach
from mocobench.rigid.shots.aliases import guess_aliases, try_aliases, unwind
from mocobench.rigid.shots.layout import MOST_SHOTS
from mocobench.rigid.shots.search import search_shots
from mocobench.rigid.trajectory import LEAST_HEAT, descend

# Pixels a side on the way to the scan's own.
COARSE, FINER = 64, 128
# With fewer lines, a shot's shift along phase is hard to tell from its phase.
FEWEST_LINES = 3
TRIAL_ROUNDS, COARSE_ROUNDS, FINER_ROUNDS, MAP_ROUNDS, LAST_ROUNDS = 4, 6, 4, 3, 2
HEAT = 0.04
MOST_DESCENTS, MOST_ALIASES = 4, 8
# A descent that moves the shots apart by less than this, in mm or degrees, is the last.
COARSE_MOVE, FINER_MOVE = 1.0, 0.1
# Against a fit that had less care, still scans lower the cost by under a third of this.
BEYOND_DOUBT = 1.5
CONTEST_ROUNDS, CONTEST_HEAT = 4, 0.01
# Given the same rounds, the cost must fall by this much, and further for each shot over the pixels.
LEAST_GAIN, GAIN_PER_SHOT = 0.02, 16
# A fit that falls further behind than this is not tried at full size.
HOPELESS = -0.01


def fit_shots(data: Measurement, reach: Reach, hints: Sequence[Tensor] = ()) -> Fit | None:
    """None if there is no evidence of motion. `hints` are poses (shot, 3) to try as well."""
    if (count := int(data.scan.shots.max()) + 1) == 1:
        return None
    coarse, finer = data.reduced(min(max(COARSE, FEWEST_LINES * count), FINER)), data.reduced(FINER)
    finalists = []
    for start in _best_starts(data, coarse, reach, hints):
        fit = _settled(guess_aliases(start), COARSE_ROUNDS, HEAT, COARSE_MOVE)
        finalists.append(_settled(fit.resized(finer), FINER_ROUNDS, LEAST_HEAT, FINER_MOVE))
    fit = min(finalists, key=Fit.cost)
    fit.take_as_rest(fit.data.central_line)
    # The maps have taken up errors while the poses were wrong, and would be slow to lose them.
    fit.swap_maps(coarse.first_guess[1])
    fit.improve(MAP_ROUNDS)

    if not (proven := _against_rest(fit, coarse, data)):
        return None
    fit = proven.resized(data)
    fit.improve(LAST_ROUNDS, fit.used)
    fit.take_as_rest(data.central_line)
    fit.improve(1)
    return fit


def _against_rest(found: Fit, coarse: Measurement, data: Measurement) -> Fit | None:
    """A fit with the poses of `found`, if they explain more than no motion does."""
    finer = found.data
    for level in (finer, data):
        still, found = Fit(coarse).resized(level), found.resized(level)
        still.improve(2, heat=LEAST_HEAT)
        if level is finer and found.cost() < still.cost() - BEYOND_DOUBT:
            return found
        # Every round lowers the cost, so a close contest needs the same start and the same rounds.
        found.image, found.maps, found.misfit = still.image, still.maps, still.misfit
        found.improve(CONTEST_ROUNDS, found.used, CONTEST_HEAT)
        still.improve(CONTEST_ROUNDS, None, CONTEST_HEAT)
        gain, shots = still.cost() - found.cost(), len(level.scan.shots.unique())
        if gain > LEAST_GAIN + GAIN_PER_SHOT * shots / still.image.numel():
            return found
        # The slightest moves show only in the finest detail.
        if gain < HOPELESS or level is data:
            break
    return None


def _best_starts(
    data: Measurement, coarse: Measurement, reach: Reach, hints: Sequence[Tensor]
) -> list[Fit]:
    trials = at_rest, *others = list(_starts(data, coarse, reach, hints))
    for trial in trials:
        trial.improve(1, heat=HEAT)
        descend(trial, trial.used, TRIAL_ROUNDS, HEAT)
    if (best := min(trials, key=Fit.cost)) is not at_rest or not others:
        return [best]
    # Where most shots share a pose, a coarse fit that ignores the others can look best.
    rival = min(others, key=Fit.cost)
    return [best, rival] if _apart(rival.poses - best.poses, best) > COARSE_MOVE else [best]


def _starts(
    data: Measurement, coarse: Measurement, reach: Reach, hints: Sequence[Tensor]
) -> Iterator[Fit]:
    yield Fit(coarse)
    if data.scan.shots.max() < MOST_SHOTS:
        found = guess_aliases(search_shots(Fit(coarse), data, reach)).resized(coarse)
        found.image, found.maps = coarse.first_guess
        yield found
    for poses in hints:
        hinted = Fit(coarse)
        hinted.poses = torch.where(hinted.used[:, None], poses[coarse.scan.shots], 0)
        yield hinted


def _settled(fit: Fit, rounds: int, heat: float, least_move: float) -> Fit:
    """Descents of so many `rounds`, until one moves little and leaves no alias to mend."""
    for _ in range(MOST_DESCENTS):
        before = fit.poses
        # One shot is a weak anchor, from which the others could wander off. So all are free.
        descend(fit, fit.used, rounds, heat)
        for _ in range(MOST_ALIASES):
            if not (better := unwind(fit) or try_aliases(fit, heat > LEAST_HEAT)):
                break
            fit = better
            fit.improve(2, fit.used, LEAST_HEAT)
        if _apart(fit.poses - before, fit) < least_move:
            break
    return fit


def _apart(changes: Tensor, fit: Fit) -> float:
    """How far the shots move against each other, in mm or degrees."""
    return float(changes[fit.used].std(0).norm())
