"""The order in which phase-encode lines are acquired."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from mocobench.tracks.simulated.scenario import Scenario, span

# Undersampled scans keep this many central lines, from which methods estimate the coil maps.
CALIBRATION_LINES = 24


@dataclass(frozen=True)
class LineOrder:
    """(phase,) arrays, as in `Scan`."""

    shots: np.ndarray
    echoes: np.ndarray

    def along_train(self) -> np.ndarray:
        """(phase,): how far through its train each line comes, from 0 to 1."""
        return (self.echoes + 0.5) / (self.echoes.max() + 1)

    def echo_times(self, train_ms: float) -> np.ndarray:
        """(phase,): ms after the central line's echo. A skipped line's is interpolated."""
        lines, measured = np.arange(len(self.shots)), self.shots >= 0
        times = train_ms * np.interp(lines, lines[measured], self.along_train()[measured])
        return times - times[len(times) // 2]


def draw_order(scenario: Scenario, available: np.ndarray, rng: Generator) -> LineOrder:
    shots = assign_shots(scenario, available, rng)
    centre = None if scenario.centre_echo is None else rng.uniform(*span(scenario.centre_echo))
    return LineOrder(shots, assign_echoes(shots, centre))


def assign_shots(
    scenario: Scenario, available: np.ndarray, rng: Generator | None = None
) -> np.ndarray:
    """(phase,): the shot that acquires each line, counted in time, or -1 for none."""
    offsets = np.arange(len(available)) - len(available) // 2
    kept = (offsets % scenario.acceleration == 0) | (np.abs(offsets) <= CALIBRATION_LINES // 2)
    lines = np.flatnonzero(available & kept)
    times = np.arange(len(lines))
    if scenario.order == "centric":
        lines = lines[np.argsort(np.abs(offsets[lines]), kind="stable")]
    elif scenario.order == "interleaved":
        times %= np.random.default_rng(rng).integers(*span(scenario.shots), endpoint=True)
    shots = np.full(len(available), -1)
    shots[lines] = times
    return shots


def assign_echoes(shots: np.ndarray, centre: float | None = None) -> np.ndarray:
    """(phase,): each line's place in its shot, or -1. Every train runs up the phase axis.

    To reach the central line after the share `centre` of its echoes, a train starts part of the
    way up, and wraps round.
    """
    echoes = np.tril(shots[:, None] == shots, -1).sum(1)
    if centre is not None:
        last = echoes[shots >= 0].max()
        echoes = (echoes - echoes[len(echoes) // 2] + round(centre * last)) % (last + 1)
    return np.where(shots >= 0, echoes, -1)
