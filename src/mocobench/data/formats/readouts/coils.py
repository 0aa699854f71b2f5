"""Using a scan's noise and reference readouts."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

# A covariance needs this many samples for each coil.
NOISE_SAMPLES = 4
# Keeps the rounding errors of a dead or duplicated channel from being blown up.
QUIETEST = 1e-3
# So many central lines are filled in, from this many samples either way along readout.
FILLED_LINES, REACH = 24, 2
DAMPING = 1e-6


def whitening_for(noise: np.ndarray, signal: np.ndarray) -> np.ndarray | None:
    """(coil, coil): makes `noise` (coil, sample) white, and keeps the energy of `signal`."""
    noise, signal = noise.astype(complex), signal.astype(complex)
    is_usable = noise.any() and np.isfinite(noise).all() and signal.any()
    if not is_usable or noise.shape[1] < NOISE_SAMPLES * len(noise):
        return None
    variances, vectors = np.linalg.eigh(noise @ noise.conj().T)
    # The symmetric root keeps each coil as like itself as can be.
    matrix = vectors / np.sqrt(variances.clip(QUIETEST * variances.mean())) @ vectors.conj().T
    return (matrix * np.linalg.norm(signal) / np.linalg.norm(matrix @ signal)).astype(np.complex64)


def central_gaps(lines: np.ndarray, length: int) -> np.ndarray:
    """The lines near the centre of k-space that are missing between the sorted `lines`."""
    central = np.arange(-FILLED_LINES // 2, FILLED_LINES // 2 + 1) + length // 2
    return np.setdiff1d(central[(lines[0] < central) & (central < lines[-1])], lines)


def fill_centre(kspace: np.ndarray, lines: np.ndarray, reference: np.ndarray) -> None:
    """Predict the `central_gaps` of `kspace` from their neighbours, as GRAPPA does.

    Both arrays are (line, coil, sample). A separate reference scan has a contrast and a time of
    its own, so its lines can teach the kernel, but would spoil the image if they were copied in.
    """
    training = _windows(reference)

    @cache
    def kernel(below: int, above: int) -> np.ndarray:
        span = below + above
        sources = np.concatenate([training[:-span], training[span:]], 2).astype(complex)
        sources = sources.reshape(-1, sources.shape[2])
        targets = reference[below:-above].mT.reshape(len(sources), -1)
        # Weights keep the few strong samples in the middle from deciding alone.
        weighted = sources.conj().T / np.linalg.norm(sources, axis=1).clip(1e-30)
        gram = weighted @ sources
        gram += DAMPING * gram.trace() / len(gram) * np.eye(len(gram))
        return np.linalg.solve(gram, weighted @ targets)

    for line in central_gaps(lines, len(kspace)):
        before, after = lines[lines < line][-1], lines[lines > line][0]
        sources = np.concatenate(_windows(kspace[[before, after]]), 1)
        kspace[line] = (sources @ kernel(line - before, after - line)).T


def _windows(lines: np.ndarray) -> np.ndarray:
    """(line, sample, coil × neighbour), from (line, coil, sample)."""
    padded = np.pad(lines, [(0, 0), (0, 0), (REACH, REACH)])
    windows = sliding_window_view(padded, 2 * REACH + 1, axis=2).swapaxes(1, 2)
    return windows.reshape(*windows.shape[:2], -1)
