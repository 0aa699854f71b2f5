"""Reading the shots of a turbo spin echo from its k-space, where the file does not give them.

Line l of such a scan belongs to shot l mod S. If shots differ, by motion or by phase, a line fits
its neighbours worse in a pattern that repeats every S lines. Where that is too faint to see, poses
fitted line by line still repeat.
"""

from dataclasses import replace

import numpy as np
import torch
from scipy import ndimage, stats
from torch import Tensor

from mocobench.core.scan import Scan
from mocobench.physics.fourier import centred_axis
from mocobench.rigid.measurement import Measurement
from mocobench.rigid.trajectory import fit_trajectory

# The strongest virtual coils predict a line, from this many samples either way along readout.
COILS, REACH = 8, 2
MOST_SHOTS, FEWEST_ECHOES = 64, 4
# Lines over which a trend is measured.
TREND = 5
# Many counts are tried, and neighbouring lines are not independent, so chance must be this small.
CHANCE = 1e-12


def infer_shots(scan: Scan) -> Scan:
    """`scan` with the interleaved shots that its data shows, or as it came if it shows none."""
    measured = scan.measured.nonzero()[:, 0]
    counts = range(2, min(MOST_SHOTS, len(measured) // FEWEST_ECHOES) + 1)
    if not counts:
        return scan
    data = Measurement.of(scan)
    count = _period(_disagreements(data.scan.kspace[:COILS], measured), counts)
    if count is None:
        poses = fit_trajectory(data.strongest(1)).poses[measured]
        count = _period(poses.numpy(force=True), counts)
    if count is None:
        return scan
    shots = torch.where(scan.measured, scan.shots % count, -1)
    # The data does not show which way the trains ran. Rounding down keeps the -1 of missing lines.
    return replace(scan, shots=shots, echoes=scan.shots // count, order_known=False)


def _period(signs: np.ndarray, counts: range) -> int | None:
    """The number of lines after which `signs` (line, 3) repeat, if they clearly do."""
    ranks = stats.rankdata(signs - ndimage.uniform_filter1d(signs, TREND, axis=0), axis=0)
    chances = {count: _chance(ranks, count) for count in counts}
    count = min(chances, key=chances.__getitem__)
    return count if chances[count] < CHANCE else None


def _disagreements(kspace: Tensor, measured: Tensor) -> np.ndarray:
    """(line, 3): each inner line's error of prediction, in size, in phase and in phase slope.

    One kernel predicts every line from its two neighbours, across coils, as GRAPPA does.
    """
    windows = kspace[..., measured].unfold(1, 2 * REACH + 1, 1).permute(2, 1, 0, 3)
    sources, targets = (
        torch.cat([windows[:-2], windows[2:]], 2).flatten(2),
        windows[1:-1, ..., REACH],
    )
    # Weights keep the few strong samples in the middle from deciding alone.
    weights = 1 / sources.norm(dim=2, keepdim=True).clamp_min(1e-12)
    sources, targets = weights * sources, weights * targets
    rows = sources.flatten(0, 1)
    kernel = torch.linalg.pinv(rows.mH @ rows, hermitian=True) @ rows.mH @ targets.flatten(0, 1)
    predicted = sources @ kernel
    size = (targets - predicted).abs().square().mean((1, 2)).clamp_min(1e-30).log()
    phases = (predicted.conj() * targets).sum(2).imag
    slope = phases @ centred_axis(phases.shape[1], phases.device).float()
    return torch.stack([size, phases.sum(1), slope], 1).numpy(force=True)


def _chance(signs: np.ndarray, count: int) -> float:
    """How often `signs` would differ so much between `count` shots if all shots were alike."""
    tests = stats.f_oneway(*(signs[shot::count] for shot in range(count)))
    return float(stats.combine_pvalues(np.nan_to_num(tests.pvalue, nan=1).clip(1e-99)).pvalue)
