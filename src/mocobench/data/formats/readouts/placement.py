"""Where readouts lie in k-space, and where slices lie in the scanner."""

import numpy as np

from mocobench.data.formats.geometry import normal_of
from mocobench.data.formats.kspace_checks import FURTHEST_ECHO

# An echo this many samples from where the header puts it is only a little early or late.
NEAR = 4


def place(
    indices: np.ndarray, energies: np.ndarray, centre: int, length: int, span: tuple[int, int]
) -> tuple[int, int]:
    """What to add to `indices` to centre k-space along one axis, and the length of that axis.

    `centre` and `length` are the header's, and `span` the first and last index of any slice.
    """
    if energies.max() > 2 * energies[np.abs(indices - centre) <= NEAR].max(initial=0):
        centre = int(indices[energies.argmax()])
    first, last = span
    length = max(length, last - first + 1)
    wanted = length // 2 - centre
    offset = min(max(wanted, -first), length - 1 - last)
    if abs(offset - wanted) < FURTHEST_ECHO:
        return offset, length
    half = max(centre - first, last + 1 - centre)
    return half - centre, 2 * half


def order_slices(positions: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """The order in space of slices (slice, 3), since scanners number interleaved ones in time."""
    heights = positions @ normal_of(axes)
    return np.arange(len(heights)) if (np.diff(heights) < 0).all() else heights.argsort(stable=True)


def slice_step(positions: np.ndarray, axes: np.ndarray, thickness: float) -> np.ndarray | None:
    """From one slice to the next, if `positions` and (slice, 2, 3) `axes` make an even stack."""
    if not np.allclose(axes[0] @ axes[0].T, np.eye(2), atol=0.01) or np.ptp(axes, 0).max() > 0.01:
        return None
    normal, steps = normal_of(axes[0]), np.diff(positions, axis=0)
    if not len(steps):
        return thickness * normal
    is_even = np.ptp(steps, 0).max() < 0.1 and abs(steps[0] @ normal) > 0.01
    return steps.mean(0) if is_even else None
