"""The picture of a corrected slice of the user's, and of the motion found."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

POSE_LABELS = ("Rotation (°)", "Readout shift (mm)", "Phase shift (mm)")
SHOWN_LOOK: dict[str, Any] = {"color": "#D55E00", "lw": 2}
OTHERS_LOOK: dict[str, Any] = {"color": "0.7", "lw": 0.8}
# Plots span at least this many degrees or mm either way, so that a still head looks still.
LEAST_RANGE = 0.5


def correction_figure(
    before: np.ndarray,
    after: np.ndarray,
    spacing: tuple[float, float],
    title: str,
    shown: int,
    poses: np.ndarray | None,
    shots: np.ndarray | None,
) -> Figure:
    """Slice `shown`, above all `poses` (slice, phase, 3) by their `shots` (slice, phase)."""
    heights = [4.3] if poses is None or shots is None else [4.3, 2.6]
    figure = Figure((12, sum(heights)), 120, layout=ConstrainedLayoutEngine(h_pad=0.1))
    parts = figure.subfigures(len(heights), height_ratios=heights, squeeze=False)[:, 0]
    images = {
        f"Slice {shown}, before": before,
        f"After {title}": after,
        "Change, times 5": 5 * np.abs(after - before),
    }
    for axis, (name, image) in zip(parts[0].subplots(1, 3), images.items(), strict=True):
        axis.imshow(image, "gray", vmin=0, vmax=before.max(), aspect=spacing[0] / spacing[1])
        axis.set_title(name, parse_math=False)
        axis.set_axis_off()
    if poses is not None and shots is not None:
        _draw_motion(parts[1], poses, shots, shown)
    return figure


def _draw_motion(figure: SubFigure, poses: np.ndarray, shots: np.ndarray, shown: int) -> None:
    others = [index for index in range(len(poses)) if index != shown]
    for part, axis in enumerate(figure.subplots(1, 3, sharex=True)):
        for index in (*others, shown):
            look = SHOWN_LOOK if index == shown else OTHERS_LOOK
            _draw_steps(axis, poses[index, :, part], shots[index], look)
        reach = 1.1 * np.nanmax(np.abs(poses[..., part]), initial=LEAST_RANGE)
        axis.set(xlabel="Shot, in the order acquired", ylabel=POSE_LABELS[part])
        axis.set_ylim(-reach, reach)
        axis.xaxis.set_major_locator(MaxNLocator(integer=True))
        axis.spines[["top", "right"]].set_visible(False)
    keys = {f"Motion found in slice {shown}": SHOWN_LOOK}
    keys |= {"In the other slices": OTHERS_LOOK} if others else {}
    lines = [Line2D([], [], label=label, **look) for label, look in keys.items()]
    figure.legend(handles=lines, loc="outside lower center", ncols=2, frameon=False)


def _draw_steps(axis: Axes, values: np.ndarray, shots: np.ndarray, look: dict[str, Any]) -> None:
    """Each shot's mean, as wide as the shot."""
    counts = np.bincount(shots[shots >= 0])
    if counts.any():
        means = np.bincount(shots[shots >= 0], values[shots >= 0]) / np.where(
            counts, counts, np.nan
        )
        axis.stairs(means, np.arange(len(means) + 1) - 0.5, baseline=None, **look)
