"""Rows that were corrected elsewhere. They stay in `imported/`, and join later runs there."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from mocobench.core.files import read_json, write_json
from mocobench.core.stored_result import StoredResult
from mocobench.lineup import read_metrics
from mocobench.reporting.run import CASE_COLUMNS, Run, write_csv
from mocobench.runs.output_folder import IMPORTED, LISTING

NO_RESULT = {"status": "skipped", "reason": "no result was imported for this case"}


def store(run: Run, images: Iterable[tuple[str, str, np.ndarray]], folder: Path) -> None:
    """With each case's identity, so that no later run scores a result against another case."""
    identities = {}
    for scenario, case, image in images:
        StoredResult(image).save(folder / scenario / f"{case}.h5")
        identities[f"{scenario}/{case}"] = run.case(scenario, case).identity
    write_json(folder / LISTING, {"identities": identities})


def add_row(run: Run, name: str, target: Path, stored: Path | None = None) -> None:
    """Write `run.json` and `scores.csv` to `target`, with the row scored as the run's own are.

    `stored` holds its results, where they are not yet in their place.
    """
    stored = stored or run.folder / IMPORTED / name
    cases = run.scores.drop_duplicates(["scenario", "case"]).filter(CASE_COLUMNS)
    outcomes = pd.DataFrame(_outcomes(run, stored, cases), cases.index)
    rows = cases.join(outcomes).assign(method=name)
    scores = pd.concat([run.scores[run.scores["method"] != name], rows])
    order = {scenario: number for number, scenario in enumerate(run.scenarios)}
    scores = scores.sort_values("scenario", key=lambda names: names.map(order), kind="stable")

    record = read_json(run.tables / "run.json")
    others = [method for method in record["methods"] if method["name"] != name]
    write_csv(scores[run.scores.columns], target / "scores.csv")
    write_json(target / "run.json", record | {"methods": [*others, _entry(name, run.scenarios)]})


def _outcomes(run: Run, stored: Path, cases: pd.DataFrame) -> list[dict[str, object]]:
    from mocobench.evaluation.scoring import score_result  # Other reports need no torch.

    identities = read_json(stored / LISTING)["identities"]
    metrics = {name: metric.path for name, metric in read_metrics(list(run.metrics)).items()}

    def outcome(scenario: str, name: str) -> dict[str, object]:
        case, key = run.case(scenario, name), f"{scenario}/{name}"
        if identities.get(key) != case.identity:
            return dict(NO_RESULT)
        result = StoredResult.load(stored / f"{key}.h5")
        return score_result(result, case, metrics, run.settings.scoring)

    return list(map(outcome, cases["scenario"], cases["case"], strict=True))


def _entry(name: str, scenarios: Iterable[str]) -> dict[str, object]:
    files: dict[str, object] = {
        scenario: {"results": f"{IMPORTED}/{name}/{scenario}", "parameters": {}, "model": None}
        for scenario in scenarios
    }
    return {
        **dict.fromkeys(("name", "title", "method"), name),
        **{"mask": None, "select": None, "candidates": [{}], "defaults": {}},
        **{"bound": False, "imported": True, "scenarios": files},
    }
