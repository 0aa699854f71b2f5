"""`mocobench.score`: the numbers that a run would give an image."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import torch

from mocobench.config import load_settings
from mocobench.errors import UserError, unknown
from mocobench.evaluation.protocols import view_for_scoring
from mocobench.evaluation.scoring import apply_metrics
from mocobench.evaluation.settings import SMALLEST_MATRIX
from mocobench.library.arrays import as_image, peak_of, single, unit_for
from mocobench.plugins.discovery import find_plugins
from mocobench.plugins.job_state import as_in_a_job


@as_in_a_job()
def score(
    image: Any,
    reference: Any,
    *,
    metrics: Iterable[str] = ("vif", "haarpsi", "psnr", "ssim"),
    protocol: str = "paper",
    registration: bool = False,
    labels: Mapping[str, Any] | None = None,
    spacing: Sequence[float] = (1.0, 1.0),
) -> dict[str, float]:
    """Score the magnitudes of an image against those of its still reference.

    Both are (readout, phase). Scores are fractions, as in `scores.csv`, and PSNR is in dB.
    `labels` are maps on the same pixels, which are `spacing` mm wide. A metric that does not apply
    gives NaN.
    """
    image, reference = as_image(image, "image"), as_image(reference, "reference")
    maps = {name: torch.as_tensor(x).cpu() for name, x in (labels or {}).items()}
    for what, other in ({"image": image} | {f"label '{n}'": x for n, x in maps.items()}).items():
        if other.shape != reference.shape:
            raise UserError(
                f"The {what} has shape {tuple(other.shape)}, and the reference "
                f"{tuple(reference.shape)}. Give both on the same pixels."
            )
    if np.shape(spacing) != (2,) or not 0 < min(spacing) <= max(spacing) < math.inf:
        raise UserError(f"Give two pixel sizes in mm as spacing, not {spacing}.")
    names = [metrics] if isinstance(metrics, str) else list(metrics)
    files = find_plugins("metrics")
    for name in set(names) - files.keys():
        raise unknown("metric", name, files)
    settings = load_settings({"scoring": {"protocol": protocol, "registration": registration}})
    unit = unit_for(peak_of(reference, "reference"))
    image, reference = (single(part / unit).abs() for part in (image, reference))
    view = view_for_scoring(image, reference, settings.scoring, maps, tuple(spacing))
    if view.reference.min() == view.reference.max():
        raise UserError("The reference is flat where it is scored. Give an image of a head.")
    if "vif" in names and min(view.image.shape) < SMALLEST_MATRIX // 2:
        raise UserError(
            f"The image is too small for VIF. Give {SMALLEST_MATRIX} pixels a side, or name other "
            "metrics, as in metrics=['psnr', 'ssim']."
        )
    scores = apply_metrics({name: files[name] for name in names}, view)
    return {name: math.nan if value is None else value for name, value in scores.items()}
