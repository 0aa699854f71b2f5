"""Scoring one image against its reference."""

import math
from collections.abc import Mapping
from pathlib import Path

from mocobench.errors import UserError
from mocobench.evaluation.protocols import View
from mocobench.plugins.declaration import read_metric
from mocobench.plugins.loading import fresh


def apply_metrics(metrics: Mapping[str, Path], view: View) -> dict[str, float]:
    return {name: apply_metric(path, view) for name, path in metrics.items()}


def apply_metric(path: Path, view: View) -> float:
    metric = read_metric(path)
    copies = {name: part.clone() for name, part in vars(view).items()}
    with fresh(metric, metric.resolve({})) as functions:
        value = float(functions["score"](**copies))
    if not math.isfinite(value):
        raise UserError(f"The metric {path} gave {value}. It must give a finite number.")
    return value
