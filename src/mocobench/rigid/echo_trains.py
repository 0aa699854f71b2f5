"""Reading the shots of a turbo spin echo from its k-space, where the file does not give them.

Line l of such a scan belongs to shot l mod S. If shots differ, by motion or by phase, a line fits
its neighbours worse in a pattern that repeats every S lines.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import torch
from scipy import special
from torch import Tensor
from torch.nn import functional

from mocobench.core.scan import Scan
from mocobench.physics.fourier import centred_axis, ifft, resize_centred
from mocobench.rigid.measurement import Measurement
from mocobench.rigid.prior import power

# The strongest virtual coils predict a line, from this many samples either way along readout.
COILS, REACH = 6, 2
MOST_SHOTS, FEWEST_ECHOES = 64, 4
# Lines over which a trend is measured.
TREND = 5
# Many counts are tried, and neighbouring lines are not independent, so chance must be this small.
CHANCE = 1e-12


def lacks_order(scan: Scan) -> bool:
    """Whether nothing has told its shots yet, and they can be sought."""
    return not scan.order_known and not scan.is_multishot and scan.dimensions == 2


def interleaved(scan: Scan, count: int) -> Scan:
    """A scan that was taken to go line by line, in `count` shots."""
    shots = torch.where(scan.measured, scan.shots % count, -1)
    # The data does not show which way the trains ran. Rounding down keeps the -1 of missing lines.
    return replace(scan, shots=shots, echoes=scan.shots // count, order_known=False)


def count_shots(slices: Iterable[Measurement], chance: float = CHANCE) -> int | None:
    """The number of interleaved shots that slices of one scan show together, if they clearly do."""
    signs = (torch.column_stack([_disagreements(x.scan), _places(x.scan)[1:-1]]) for x in slices)
    return period(signs, chance)


def period(signs: Iterable[Tensor], chance: float = CHANCE) -> int | None:
    """The number of lines after which each of `signs` (line, sign) repeats, if they clearly do."""
    ranks = [_ranks(each) for each in signs]
    counts = range(2, min(MOST_SHOTS, (min(map(len, ranks)) + 2) // FEWEST_ECHOES) + 1)
    surprises = [sum(_surprise(each, count) for each in ranks) for count in counts]
    # Fisher's way to combine the tests.
    combined = special.gammaincc(sum(each.shape[1] for each in ranks), max(surprises, default=0))
    return counts[int(np.argmax(surprises))] if combined < chance else None


def _disagreements(scan: Scan) -> Tensor:
    """(line, 3): each inner line's error of prediction, in size, in phase and in phase slope.

    One kernel predicts every line from its two neighbours, across coils, as GRAPPA does.
    """
    inner = resize_centred(scan.kspace[:COILS].mT, [scan.shape[0] * 5 // 8])[:, scan.measured]
    windows = inner.unfold(2, 2 * REACH + 1, 1).permute(1, 2, 0, 3)
    sources = torch.cat([windows[:-2], windows[2:]], 2).flatten(2)
    # Weights keep the few strong samples in the middle from deciding alone.
    weights = 1 / torch.view_as_real(sources).flatten(2).norm(dim=2, keepdim=True).clamp_min(1e-12)
    targets = weights * windows[1:-1, ..., REACH]
    rows = sources.mul_(weights + 0j).flatten(0, 1)
    kernel = torch.linalg.pinv(rows.mH @ rows, hermitian=True) @ (rows.mH @ targets.flatten(0, 1))
    predicted = sources @ kernel
    size = power(targets - predicted).mean((1, 2)).clamp_min(1e-30).log()
    phases = (predicted.conj() * targets).sum(2).imag
    slope = phases @ centred_axis(phases.shape[1], phases.device).float()
    return torch.stack([size, phases.sum(1), slope], 1)


def _places(scan: Scan) -> Tensor:
    """(line, 2): where along readout each line sees the head, and how wide.

    This shows the shots even if all differ, when every line fits its neighbours as badly.
    """
    profiles = power(ifft(scan.kspace[..., scan.measured], (-2,))).sum(0).sqrt()
    shares = functional.normalize(profiles, 1, 0)
    pixels = centred_axis(len(shares), shares.device).float()
    middles = pixels @ shares
    return torch.stack([middles, pixels.square() @ shares - middles.square()], 1)


def _ranks(signs: Tensor) -> np.ndarray:
    """(line, sign) less their trend, as ranks with a mean of 0 and a sum of squares of 1."""
    trend = functional.avg_pool1d(signs.T, TREND, 1, TREND // 2, count_include_pad=False).T
    values = (signs - trend).numpy(force=True)
    ranks = np.sign(values[:, None] - values).sum(1, dtype=float)
    return ranks / np.linalg.norm(ranks, axis=0).clip(1e-12)


def _surprise(ranks: np.ndarray, count: int) -> float:
    """Minus the log of how often `count` shots that are all alike would differ so much."""
    members = np.arange(len(ranks)) % count == np.arange(count)[:, None]
    explained = ((members @ ranks) ** 2 / members.sum(1, keepdims=True)).sum(0).clip(0, 1)
    chances = special.betaincc((count - 1) / 2, (len(ranks) - count) / 2, explained)
    return float(-np.log(chances.clip(1e-300)).sum())
