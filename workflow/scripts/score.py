"""Score one result against its case."""

from pathlib import Path
from typing import Any

import torch

from mocobench.core.case import Case
from mocobench.core.files import write_json
from mocobench.core.stored_result import StoredResult
from mocobench.evaluation.estimates import score_estimates
from mocobench.evaluation.protocols import view_for_scoring
from mocobench.evaluation.scoring import apply_metrics
from mocobench.evaluation.settings import Scoring

COSTS = ("seconds", "peak_memory_mb", "training_seconds", "device", "backend", "commit", "hardware")


def run(
    output: Path, case: Path, result: Path, metrics: dict[str, Path], scoring: dict[str, Any]
) -> None:
    pair, stored = Case.load(case), StoredResult.load(result)
    costs = {name: getattr(stored, name) for name in COSTS}
    if stored.image is None:
        skipped = {"status": "skipped", "reason": stored.skipped}
        write_json(output, skipped | dict.fromkeys(metrics) | costs)
        return
    protocol = Scoring(**scoring) if metrics else Scoring()
    view = view_for_scoring(torch.from_numpy(stored.image), pair.reference.abs(), protocol)
    scores = apply_metrics(metrics, view)
    write_json(output, {"status": "ok"} | scores | costs | score_estimates(stored, pair, view.head))
