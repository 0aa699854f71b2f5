"""Pick the winner of a sweep from its scores on validation subjects."""

from pathlib import Path
from statistics import fmean

from mocobench.core.files import read_json, write_json


def run(output: Path, scores: list[list[str]], metric: str, higher: bool) -> None:
    """A candidate that skipped any case cannot win, unless all did."""
    means = {}
    for candidate, paths in enumerate(scores):
        cases = [read_json(Path(path)) for path in paths]
        if all(case["status"] == "ok" for case in cases):
            means[candidate] = fmean(case[metric] for case in cases)
    winner = (max if higher else min)(means, key=means.__getitem__, default=0)
    write_json(output, {"winner": winner, "means": [means.get(n) for n in range(len(scores))]})
