"""Joining the rows of several runs. A run needs only `run.json` and its CSV files."""

from collections.abc import Sequence
from itertools import combinations, product
from pathlib import Path
from typing import Any

import pandas as pd

from mocobench.core.files import FORMAT_VERSION, write_json
from mocobench.core.provenance import provenance
from mocobench.errors import UserError
from mocobench.exchange.pairing import agree, check_pairing
from mocobench.reporting.difference import differing_settings
from mocobench.reporting.run import CASE_COLUMNS, NOT_RUN, Run, write_csv
from mocobench.runs.records import FoldRecord, MethodRecord
from mocobench.runs.shelf import link
from mocobench.seeds import digest

# The table's notes give the first run's settings. These shape a row, but not the cases.
SHAPING_ROWS = (
    "folds",
    "training data",
    "n_train",
    "n_validation",
    "reuse",
    "dataset.",
    "training.",
    "parameters.detector.",
)


def merge(runs: Sequence[Run], folder: Path) -> None:
    """Write `run.json` and the CSV files, and bring the cases and results that the runs hold."""
    for first, second in combinations(runs, 2):
        check_pairing(first, second)
    metrics = [m for m in runs[0].record.metrics if all(m.name in run.metrics for run in runs)]
    if not any(metric.in_table for metric in metrics):
        raise UserError("The runs share no metric of the first one's table. Give them the same.")
    joined = _Joined(folder)
    parts = [part for number, run in enumerate(runs, 1) if (part := joined.add(run, number))]
    lost = {name for run in runs for name in run.metrics} - {metric.name for metric in metrics}
    scores = joined.scores().drop(columns=list(lost), errors="ignore")
    write_csv(scores, folder / "scores.csv")
    if joined.detections:
        write_csv(_stacked(joined.detections), folder / "detector.csv")

    rows = {name: joined.completed(entry) for name, entry in joined.rows.items()}
    detector, record = rows.pop("detector", None), runs[0].record.model_dump(mode="json")
    record["settings"] |= {"methods": list(rows), "scenarios": list(joined.scenarios)}
    record |= {
        "identity": digest(scores.to_csv()),
        "catalog": None,
        "training_catalog": None,
        "scenarios": list(joined.scenarios.values()),
        "methods": list(rows.values()),
        "detector": detector,
        "metrics": [metric.model_dump() for metric in metrics],
        "parts": parts,
    }
    write_json(folder / "run.json", record | provenance())


class _Joined:
    """Where several runs have a scenario or a row, the first counts, and any may lend its files."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.scenarios: dict[str, dict[str, Any]] = {}
        self.rows: dict[str, dict[str, Any]] = {}
        self.detections: list[pd.DataFrame] = []
        self._scores: list[pd.DataFrame] = []
        self._runs: list[Run] = []
        self._sources: dict[str, list[Run]] = {}

    def add(self, run: Run, number: int) -> dict[str, Any] | None:
        """What the table's notes must say of the run, if it gave any row."""
        self._runs.append(run)
        for name, scenario in run.scenarios.items():
            cases = self._bring(run, scenario.cases, name)
            self.scenarios.setdefault(name, scenario.model_dump(mode="json") | {"cases": cases})
        if run.record.detector and run.detector_scores is not None:
            self.detections += self._take(run, run.record.detector, run.detector_scores)
        given = []
        for method in run.methods.values():
            rows, sources = run.rows_of(method.name), self._sources.setdefault(method.name, [])
            if all(_is_same_row(run, source, method.name) for source in sources):
                sources.append(run)
            else:
                marked = {
                    key: f"{getattr(method, key)} (run {number})" for key in ("name", "title")
                }
                method = method.model_copy(update=marked)
            if taken := self._take(run, method, rows.assign(method=method.name)):
                self._scores += taken
                given.append(method.name)
        return self._describe(run, number, given) if given else None

    def scores(self) -> pd.DataFrame:
        """In the table's order. A method is skipped in a scenario that no run gave it."""
        scores, keys = _stacked(self._scores), ["scenario", "method", "case"]
        methods = scores["method"].unique()
        grid = pd.DataFrame(product(self.scenarios, methods, self._runs[0].cases), columns=keys)
        cases = scores.filter(CASE_COLUMNS).groupby(["scenario", "case"], as_index=False).first()
        outcomes = scores.drop(columns=cases.columns.difference(keys))
        whole = grid.merge(cases, "left").merge(outcomes, "left")
        reasons = whole["reason"].astype(object).mask(whole["status"].isna(), NOT_RUN)
        return whole.assign(status=whole["status"].fillna("skipped"), reason=reasons)[
            scores.columns
        ]

    def completed(self, entry: dict[str, Any]) -> dict[str, Any]:
        absent = next(iter(entry["scenarios"].values())) | {
            "results": "merged/none",
            "model": None,
            "curves": [],
            "cases": None,
            "later_folds": [],
        }
        return entry | {"scenarios": dict.fromkeys(self.scenarios, absent) | entry["scenarios"]}

    def _take(self, run: Run, method: MethodRecord, scores: pd.DataFrame) -> list[pd.DataFrame]:
        """The method's scores in the scenarios that it did not have yet."""
        entry = self.rows.setdefault(
            method.name, method.model_dump(mode="json") | {"scenarios": {}}
        )
        taken = []
        for name, rows in scores.groupby("scenario", sort=False):
            files = method.scenarios[name]
            results = self._bring(run, files.results, name, method.name)
            if name not in entry["scenarios"]:
                first, *later = (
                    fold.model_dump(mode="json", include={"parameters", "curves"})
                    | {"model": self._bring_model(run, fold, f"{results}/model{n or ''}.h5")}
                    for n, fold in enumerate(files.folds)
                )
                cases = files.cases and self._bring(run, files.cases, name, method.name, "cases")
                places = first | {"results": results, "later_folds": later, "cases": cases}
                entry["scenarios"][name] = files.model_dump(mode="json") | places
                origin = {"commit": run.record.commit, "hardware": run.record.hardware}
                taken.append(rows.assign(**{k: v for k, v in origin.items() if k not in rows}))
        return taken

    def _bring(self, run: Run, source: Path, *names: str) -> str:
        place = f"merged/{digest(names)}"
        for case in run.cases:
            self._link(run.folder / source / f"{case}.h5", f"{place}/{case}.h5")
        return place

    def _bring_model(self, run: Run, fold: FoldRecord, place: str) -> str | None:
        if fold.model:
            self._link(run.folder / fold.model, place)
        return place if fold.model else None

    def _link(self, source: Path, place: str) -> None:
        if source.is_file() and not (target := self.folder / place).exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            link(source, target)

    def _describe(self, run: Run, number: int, rows: list[str]) -> dict[str, Any]:
        first = self._runs[0]
        differences = differing_settings(first, run).items()
        return {
            "number": number,
            "rows": rows,
            "date": run.record.date,
            "commit": run.record.commit,
            "settings": {key: own for key, (_, own) in differences if key.startswith(SHAPING_ROWS)},
            "note": "" if run.settings.note == first.settings.note else run.settings.note,
        }


def _is_same_row(run: Run, other: Run, name: str) -> bool:
    def made_by(entry: MethodRecord) -> object:
        changed = [
            {key: value for key, value in each.items() if value != entry.defaults[key]}
            for each in entry.candidates
        ]
        return entry.method, entry.mask, entry.imported, changed

    return made_by(run.methods[name]) == made_by(other.methods[name]) and agree(run, other, name)


def _stacked(tables: list[pd.DataFrame]) -> pd.DataFrame:
    whole = pd.concat(tables, ignore_index=True).drop(columns="format_version")
    return whole.assign(format_version=FORMAT_VERSION)
