"""How the head moves over the shots of a scan.

A trajectory is an array (shot, 7) with the columns of `Motion.states`.
"""

import numpy as np
from numpy.random import Generator

from mocobench.tracks.simulated.line_orders import LineOrder
from mocobench.tracks.simulated.scenario import Scenario
from mocobench.tracks.simulated.traces import scenario_trace

# An excursion lasts up to 9 of 320 lines.
LONGEST_EXCURSION = 9 / 320


def draw_trajectory(scenario: Scenario, shots: int, rng: Generator) -> np.ndarray:
    states = np.zeros((shots, 7))
    if scenario.still_share and rng.random() < scenario.still_share:
        return states
    count = min(int(rng.integers(*scenario.movements, endpoint=True)), shots)
    amplitudes = _amplitudes(scenario.rotation, scenario.translation)
    match scenario.trajectory:
        case "excursions":
            away = _excursions(shots, count, rng)
            states[:, :6] = amplitudes * away
            if any(scenario.rest_error):
                states[:, :6] += _amplitudes(*scenario.rest_error) * _rests(away, rng.spawn(1)[0])
        case "steps":
            states[:, :6] = amplitudes * _steps(shots, count, rng)
        case "drift":
            states[:, :6] = amplitudes * _drift(shots, count, rng)
        case "periodic":
            turns = count * np.arange(shots) / shots + rng.random()
            states[:, 6] = scenario.translation * np.sin(2 * np.pi * turns)
        case "trace":
            trace = scenario_trace(scenario)
            states[:, :6] = _stretch(_surrogate(trace, rng) if scenario.surrogate else trace, shots)
    if not scenario.through_plane:
        states[:, 3:6] = 0
    return states * rng.choice(scenario.scales)


def glide(trajectory: np.ndarray, order: LineOrder, rng: Generator) -> np.ndarray:
    """(phase, 7): during each train, the head goes from the last shot's state to its own."""
    starts, ends = np.sort(rng.random((2, len(trajectory))), axis=0)[:, order.shots]
    to_go = np.clip((ends - order.along_train()) / (ends - starts), 0, 1)[:, None]
    before, after = trajectory[np.maximum(order.shots - 1, 0)], trajectory[order.shots]
    # Rounding must not make a new state of the one that the head has yet to leave.
    return np.where(to_go == 1, before, after + to_go * (before - after))


def draw_deformation(shape: tuple[int, int], rng: Generator) -> np.ndarray:
    """A smooth field (2, readout, phase) whose longest vector has length 1."""
    rows, columns = (np.sin(np.pi * np.outer(np.linspace(0, 1, n), [1, 2, 3])) for n in shape)
    weights = rng.normal(size=(2, 3, 3)) / np.outer([1, 2, 3], [1, 2, 3])
    field = rows @ weights @ columns.T
    return field / np.hypot(*field).max()


def _amplitudes(degrees: float, mm: float) -> np.ndarray:
    return np.array([degrees, mm, mm, degrees, degrees, mm])


def _excursions(shots: int, count: int, rng: Generator) -> np.ndarray:
    """The paper's motion: brief twitches, spread over the scan, each back to the resting pose."""
    gap = shots // count
    spread = rng.integers(shots - gap * (count - 1))
    starts = gap * np.arange(count) + np.sort(rng.integers(0, spread, count, endpoint=True))
    longest = max(1, round(LONGEST_EXCURSION * shots))
    poses = np.zeros((shots, 6))
    for start in starts:
        poses[start : start + rng.integers(1, longest, endpoint=True)] = rng.uniform(-1, 1, 6)
    return poses


def _rests(excursions: np.ndarray, rng: Generator) -> np.ndarray:
    """Where the head lies between excursions: in a new pose after each."""
    away = np.abs(excursions).sum(axis=1) > 0
    returns = np.cumsum(np.diff(away.astype(int), prepend=0) < 0)
    poses = np.vstack([np.zeros(6), rng.uniform(-1, 1, (returns[-1], 6))])
    return poses[returns] * ~away[:, None]


def _steps(shots: int, count: int, rng: Generator) -> np.ndarray:
    """Sudden moves to a new pose, which stays until the next."""
    poses = np.zeros((shots, 6))
    for start in np.sort(rng.permutation(np.arange(1, shots))[:count]):
        poses[start:] = rng.uniform(-1, 1, 6)
    return poses


def _drift(shots: int, count: int, rng: Generator) -> np.ndarray:
    """A slow, smooth wander with `count` jerks on top, each making half of the amplitude."""
    time = np.linspace(0, 1, shots)[:, None]
    waves = np.sin(np.pi * rng.uniform(0.5, 3, (3, 1, 6)) * time + rng.uniform(0, 7, (3, 1, 6)))
    return (waves.mean(axis=0) + _steps(shots, count, rng)) / 2


def _surrogate(trace: np.ndarray, rng: Generator) -> np.ndarray:
    """Another trace with the same spectrum along each axis."""
    spectrum = np.fft.rfft(trace, axis=0)
    phases = np.exp(2j * np.pi * rng.random(spectrum.shape))
    return np.fft.irfft(spectrum * phases, len(trace), axis=0)


def _stretch(trace: np.ndarray, shots: int) -> np.ndarray:
    """Play a whole trace over the shots, interpolating between its rows."""
    times = np.linspace(0, len(trace) - 1, shots)
    return np.column_stack([np.interp(times, np.arange(len(trace)), axis) for axis in trace.T])
