"""The order in which phase-encode lines are acquired."""

import numpy as np

from mocobench.tracks.simulated.scenario import Scenario

# Undersampled scans keep this many central lines, from which methods estimate the coil maps.
CALIBRATION_LINES = 24


def assign_shots(scenario: Scenario, available: np.ndarray) -> np.ndarray:
    """(phase,): the shot that acquires each line, counted in time, or -1 for none."""
    offsets = np.arange(len(available)) - len(available) // 2
    kept = (offsets % scenario.acceleration == 0) | (np.abs(offsets) <= CALIBRATION_LINES // 2)
    lines = np.flatnonzero(available & kept)
    times = np.arange(len(lines))
    if scenario.order == "centric":
        lines = lines[np.argsort(np.abs(offsets[lines]), kind="stable")]
    elif scenario.order == "interleaved":
        times %= scenario.shots
    shots = np.full(len(available), -1)
    shots[lines] = times
    return shots


def assign_echoes(shots: np.ndarray) -> np.ndarray:
    """(phase,): each line's place in its shot, or -1. Every train runs up the phase axis."""
    earlier = np.tril(shots[:, None] == shots, -1).sum(1)
    return np.where(shots >= 0, earlier, -1)
