"""Scoring one image against its reference."""

import math
from collections.abc import Mapping
from copy import deepcopy
from pathlib import Path

import torch
from torch import Tensor

from mocobench.core.case import Case
from mocobench.core.stored_result import StoredResult
from mocobench.errors import Skip, UserError
from mocobench.evaluation.estimates import score_estimates
from mocobench.evaluation.protocols import View, view_for_scoring
from mocobench.evaluation.registration import moved, pose_to_follow
from mocobench.evaluation.settings import OF_STILL, Scoring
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
    if case.motion is None:
        return {"status": "ok"} | _score_real(image, case, metrics, protocol) | costs
    view = view_for_scoring(image, reference, protocol, case.labels, case.scan.spacing)
    scores = apply_metrics(metrics, view)
    return {"status": "ok"} | scores | costs | score_estimates(stored, case, view.head)


def _score_real(
    image: Tensor, case: Case, metrics: Mapping[str, Path], scoring: Scoring
) -> dict[str, object]:
    """The reference is already registered to the scan, and moves again only to follow the head."""
    reference, labels, spacing = case.reference.abs(), case.labels, case.scan.spacing
    scoring = scoring.model_copy(update={"registration": False})
    still = view_for_scoring(reference, reference, scoring, labels, spacing)
    unaided = {
        n + OF_STILL: path for n, path in metrics.items() if not read_metric(path).needs_reference
    }
    pose = pose_to_follow(image, case.scan.image().abs(), reference, still.head)
    if pose is not None:
        reference = moved(reference, pose).abs()
        labels = {name: moved(flags.float(), pose).real > 0.5 for name, flags in labels.items()}
    scores = apply_metrics(metrics, view_for_scoring(image, reference, scoring, labels, spacing))
    return {**scores, **apply_metrics(unaided, still), "moved_head": int(pose is not None)}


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
