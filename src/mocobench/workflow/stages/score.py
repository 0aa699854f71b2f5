"""Score one result against its case."""

import math
from functools import cache
from pathlib import Path
from typing import Any

import torch

from mocobench.core.case import Case
from mocobench.core.files import write_json
from mocobench.core.stored_result import StoredResult
from mocobench.errors import UserError
from mocobench.evaluation.estimates import score_estimates
from mocobench.evaluation.protocols import View, view_for_scoring
from mocobench.evaluation.settings import Scoring
from mocobench.plugins.declaration import read_metric
from mocobench.plugins.loading import fresh

COSTS = ("seconds", "peak_memory_mb", "training_seconds", "device", "backend")
cached_metric = cache(read_metric)


def run(
    output: Path, case: str, result: str, metrics: dict[str, str], scoring: dict[str, Any]
) -> None:
    pair, stored = Case.load(Path(case)), StoredResult.load(Path(result))
    if stored.image is None:
        write_json(output, {"status": "skipped", "reason": stored.skipped})
        return
    protocol = Scoring(**scoring) if metrics else Scoring()
    view = view_for_scoring(torch.from_numpy(stored.image), pair.reference.abs(), protocol)
    scores = {name: apply_metric(Path(path), view) for name, path in metrics.items()}
    costs = {name: getattr(stored, name) for name in COSTS}
    write_json(output, {"status": "ok"} | scores | costs | score_estimates(stored, pair, view.head))


def apply_metric(path: Path, view: View) -> float:
    metric = cached_metric(path)
    copies = {name: part.clone() for name, part in vars(view).items()}
    with fresh(metric, metric.resolve({})) as functions:
        value = float(functions["score"](**copies))
    if not math.isfinite(value):
        raise UserError(f"The metric {path} gave {value}. It must give a finite number.")
    return value
