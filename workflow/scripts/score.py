"""Score one result against its case."""

from pathlib import Path
from typing import Any

from mocobench.core.case import Case
from mocobench.core.files import write_json
from mocobench.core.stored_result import StoredResult
from mocobench.evaluation.scoring import score_result
from mocobench.evaluation.settings import Scoring


def run(
    output: Path, case: Path, result: Path, metrics: dict[str, Path], scoring: dict[str, Any]
) -> None:
    pair, stored = Case.load(case), StoredResult.load(result)
    write_json(output, score_result(stored, pair, metrics, Scoring(**scoring)))
