"""The three corrections that the model gives."""

import torch
from torch import Tensor

from mocobench.errors import Skip
from mocobench.reconstruction import strategies
from mocobench.reconstruction.measurement import Measurement
from mocobench.reconstruction.prior import roughness
from mocobench.scan import Result, Scan


def estimate_motion(scan: Scan, mask: Tensor | None, rotation: float, translation: float) -> Result:
    data = Measurement.of(scan)
    if int(data.scan.shots.max()) + 1 < int(scan.measured.sum()):
        fit = strategies.coarse_to_fine(data)
    elif mask is not None:
        fit = strategies.from_clean_lines(data, mask, rotation, translation)
    else:
        fit = strategies.from_centre(data, rotation, translation)
    return Result(fit.final_image() * data.scale, fit.poses, fit.moved | (scan.measured & ~fit.used))
