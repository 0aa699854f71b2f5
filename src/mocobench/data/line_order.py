"""Which shot acquired each line of a user's scan, and where in its echo train."""

import math
from typing import Literal, NamedTuple

import numpy as np

from mocobench.errors import UserError

OrderSource = Literal["file", "given", "header", "data"]
# The pause between trains is this many times the gap between echoes.
PAUSE = 3
# The same echo of two successive shots lies within this many lines.
NEIGHBOURS = 4


class LineOrder(NamedTuple):
    """Both are (phase,), with -1 for a line that was not measured."""

    shots: np.ndarray
    echoes: np.ndarray


def interleaved(measured: np.ndarray, shots: int) -> LineOrder:
    """A turbo spin echo's usual order: the shots take the measured lines in turn."""
    _check_count(shots, measured.sum())
    ranks = np.cumsum(measured) - 1
    return LineOrder(*(np.where(measured, part, -1) for part in (ranks % shots, ranks // shots)))


def shots_in_header(lines: int, echo_train: int) -> int | None:
    """None unless the lines make whole trains, since a wrong count does more harm than none."""
    return lines // echo_train if 1 < echo_train < lines and not lines % echo_train else None


def recorded(times: np.ndarray, echo_train: int, shots: int | None) -> LineOrder:
    """From each line's time, or NaN. `shots` cuts them into so many trains, in their order."""
    is_measured = np.isfinite(times)
    moments, firsts, ranks = np.unique(times[is_measured], return_index=True, return_inverse=True)
    if shots:
        _check_count(shots, len(moments))
    starts = _starts_by_pauses(moments)
    if starts is None or shots not in (None, len(starts)):
        lines = np.flatnonzero(is_measured)[firsts]
        count = shots or shots_in_header(len(lines), echo_train) or _count_by_pattern(lines)
        starts = np.ceil(np.arange(count) * len(lines) / count).astype(int)
    order = LineOrder(np.full(len(times), -1), np.full(len(times), -1))
    order.shots[is_measured] = np.searchsorted(starts, ranks, side="right") - 1
    order.echoes[is_measured] = ranks - starts[order.shots[is_measured]]
    return order


def _starts_by_pauses(moments: np.ndarray) -> np.ndarray | None:
    """Where each train begins, if pauses part the lines into trains of like length."""
    gaps = np.diff(moments)
    # A clock's tick may be longer than a gap.
    starts = np.flatnonzero(np.r_[True, gaps > PAUSE * max(np.quantile(gaps, 0.25), 1)])
    lengths = np.diff(starts, append=len(moments))
    return starts if len(starts) > 1 and lengths.max() <= 2 * np.median(lengths) else None


def _count_by_pattern(lines: np.ndarray) -> int:
    """The shots among `lines`, in time: a train crosses k-space, and the next runs beside it."""
    lags = range(1, len(lines) // 2 + 1)
    distances = {lag: np.abs(lines[lag:] - lines[:-lag]).mean() for lag in lags}
    train = min(distances, key=distances.__getitem__, default=1)
    # A centric scan also comes back, at every other line.
    is_train = train > 2 and distances[train] <= NEIGHBOURS
    return math.ceil(len(lines) / train) if is_train else len(lines)


def _check_count(shots: int, lines: int) -> None:
    if shots > lines:
        raise UserError(f"It has {lines} measured lines, too few for {shots} shots. Give fewer.")
