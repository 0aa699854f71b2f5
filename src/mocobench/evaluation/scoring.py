"""Scoring one image against its reference."""

import math
from collections.abc import Mapping
from copy import deepcopy
from pathlib import Path

import torch

from mocobench.core.case import Case
from mocobench.core.stored_result import StoredResult
from mocobench.errors import Skip, UserError
from mocobench.evaluation.estimates import score_estimates
from mocobench.evaluation.protocols import View, view_for_scoring
from mocobench.evaluation.settings import Scoring
from mocobench.plugins.declaration import read_metric
from mocobench.plugins.loading import fresh

COSTS = ("seconds", "peak_memory_mb", "training_seconds", "device", "backend", "commit", "hardware")


def score_result(
    stored: StoredResult, case: Case, metrics: Mapping[str, Path], scoring: Scoring
) -> dict[str, object]:
    """Its part of a row of `scores.csv`."""
    costs = {name: getattr(stored, name) for name in COSTS}
    if stored.image is None:
        return {"status": "skipped", "reason": stored.skipped} | dict.fromkeys(metrics) | costs
    protocol = scoring if metrics else Scoring()
    image, reference = torch.from_numpy(stored.image), case.reference.abs()
    view = view_for_scoring(image, reference, protocol, case.labels, case.scan.spacing)
    scores = apply_metrics(metrics, view)
    return {"status": "ok"} | scores | costs | score_estimates(stored, case, view.head)


def apply_metrics(metrics: Mapping[str, Path], view: View) -> dict[str, float | None]:
    return {name: apply_metric(path, view) for name, path in metrics.items()}


def apply_metric(path: Path, view: View) -> float | None:
    """None where the metric does not apply, such as one of lesions to a case without any."""
    metric = read_metric(path)
    with fresh(metric, metric.resolve({})) as functions:
        try:
            value = float(functions["score"](**deepcopy(vars(view))))
        except Skip:
            return None
    if not math.isfinite(value):
        raise UserError(f"The metric {path} gave {value}. It must give a finite number.")
    return value
