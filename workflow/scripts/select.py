"""Pick the winner of a sweep from its scores on validation subjects."""

from collections import defaultdict
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

from mocobench.core.files import read_json, write_json
from mocobench.errors import UserError


def run(output: Path, scores: Path, metric: str, higher: bool, folds: int) -> None:
    """Each fold has its own winner, since its validation subjects are tested in the others."""
    rows: list[list[dict[str, Any]]] = [[] for _ in range(folds)]
    for row in read_json(scores)["rows"]:
        rows[int(row["case"].split("-")[1]) % folds].append(row)
    write_json(output, {"folds": [_choose(each, metric, higher) for each in rows]})


def _choose(rows: list[dict[str, Any]], metric: str, higher: bool) -> dict[str, Any]:
    """A candidate that skipped any case cannot win, unless all did."""
    candidates = defaultdict(list)
    for row in rows:
        if row["status"] == "failed":
            raise UserError(f"{row['method']} failed on {row['case']}. {row['reason']}")
        candidates[row["method"]].append(row)
    means = list(map(partial(_mean, metric), candidates.values()))
    finished = {number: mean for number, mean in enumerate(means) if mean is not None}
    winner = (max if higher else min)(finished, key=finished.__getitem__, default=0)
    return {"winner": winner, "means": means}


def _mean(metric: str, rows: list[dict[str, Any]]) -> float | None:
    if any(row["status"] == "skipped" for row in rows):
        return None
    if not (values := [row[metric] for row in rows if row[metric] is not None]):
        raise UserError(f"{metric} applies to no validation case. Select by another metric.")
    return fmean(values)
