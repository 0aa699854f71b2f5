"""A finished run, as read back from `run.json` and `scores.csv`."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from mocobench.core.files import check_version, read_json, reading, write_text
from mocobench.plugins.motion_model import KINDS, kinds_in
from mocobench.privacy import hide_paths

TEXT_COLUMNS = ("scenario", "method", "case", "subject", "slice", "status", "reason")
# A spreadsheet runs a cell that starts with one of these, unless a quote comes first.
FORMULA_START = r"^([=+\-@'\t\r])"


def write_csv(table: pd.DataFrame, path: Path) -> None:
    quoted = table.replace(FORMULA_START, r"'\1", regex=True)
    write_text(path, quoted.to_csv(index=False, lineterminator="\n"))


def read_csv(path: Path) -> pd.DataFrame:
    with reading(path):
        types = dict.fromkeys(TEXT_COLUMNS, str)
        table = pd.read_csv(path, dtype=types, keep_default_na=False, na_values=[""])
        # The version is the last column, so a row that was cut short lacks it.
        check_version(path, table["format_version"].astype(int).max())
        return table.replace(r"^'", "", regex=True)


@dataclass(frozen=True)
class Metric:
    name: str
    title: str
    summary: str
    unit: str
    percent: bool
    in_table: bool
    higher_is_better: bool

    @property
    def heading(self) -> str:
        unit = "%" if self.percent else self.unit
        return f"{self.title} ({unit})" if unit else self.title

    @property
    def scale(self) -> int:
        return 100 if self.percent else 1

    def show(self, value: float, sign: str = "") -> str:
        digits = ".2f" if self.percent or self.unit else "#.3g"
        return f"{value * self.scale:{sign}{digits}}"


@dataclass(frozen=True)
class Run:
    folder: Path
    record: dict[str, Any]
    scores: pd.DataFrame
    detector: pd.DataFrame | None

    @classmethod
    def load(cls, folder: Path) -> "Run":
        record = read_json(folder / "run.json")
        scores = read_csv(folder / "scores.csv")
        scores["reason"] = scores["reason"].map(hide_paths, na_action="ignore")
        with reading(folder / "scores.csv"):
            expected = len(record["cases"]) * len(record["methods"]) * len(record["scenarios"])
            if len(scores) != expected:
                raise ValueError(f"it has {len(scores)} rows of {expected}")
        detector = read_csv(folder / "detector.csv") if record["detector"] else None
        return cls(folder, record, scores, detector)

    @property
    def settings(self) -> dict[str, Any]:
        return self.record["settings"]

    @cached_property
    def methods(self) -> dict[str, dict[str, Any]]:
        return {method["name"]: method for method in self.record["methods"]}

    @cached_property
    def scenarios(self) -> dict[str, dict[str, Any]]:
        return {scenario["name"]: scenario for scenario in self.record["scenarios"]}

    @cached_property
    def metrics(self) -> dict[str, Metric]:
        return {metric["name"]: Metric(**metric) for metric in self.record["metrics"]}

    @property
    def table_metrics(self) -> list[Metric]:
        return [metric for metric in self.metrics.values() if metric.in_table]

    @property
    def main_metric(self) -> Metric:
        return self.metrics.get("psnr", self.table_metrics[0])

    @cached_property
    def complete(self) -> pd.DataFrame:
        """The scores of methods that finished every case of a scenario. Only these have means."""
        finished = (self.scores["status"] == "ok").groupby(
            [self.scores["scenario"], self.scores["method"]]
        )
        return self.scores[finished.transform("all")]

    @cached_property
    def given_truth(self) -> list[str]:
        """The methods that were given the true motion. They do not compete."""
        return [name for name, method in self.methods.items() if method["bound"]]

    @cached_property
    def contenders(self) -> pd.DataFrame:
        """The complete scores of the methods that compete."""
        return self.complete[~self.complete["method"].isin(self.given_truth)]

    @cached_property
    def undecided(self) -> list[str]:
        """The scenarios in which a competing method has scores for only some of the cases."""
        scored = self.scores[self.scores["status"] == "ok"].drop(self.complete.index)
        return list(scored["scenario"][~scored["method"].isin(self.given_truth)].unique())

    def title(self, method: str) -> str:
        entry = self.methods[method]
        marks = ["true motion"] * (method in self.given_truth)
        marks += ["true mask"] * (entry["mask"] == "oracle")
        return hide_paths(f"{entry['title']} ({', '.join(marks)})" if marks else entry["title"])

    def outside_model(self, method: str, scenario: str) -> str:
        """What the scenario holds that the method's stated model does not."""
        if (model := self.methods[method].get("motion_model")) is None:
            return ""
        kinds = kinds_in(self.scenarios[scenario]["settings"])
        return ", ".join(KINDS[kind] for kind in kinds if kind not in model)

    def median_case(self, scenario: str) -> str:
        """The case whose main score, averaged over the methods, is the median."""
        rows = self.scores[self.scores["scenario"] == scenario]
        means = rows.groupby("case")[self.main_metric.name].mean().sort_values(kind="stable")
        return means.index[(len(means) - 1) // 2]

    def case_path(self, scenario: str, case: str) -> Path:
        return self.folder / self.scenarios[scenario]["cases"] / f"{case}.h5"

    def result_path(self, method: str, scenario: str, case: str) -> Path:
        entry = self.record["detector"] if method == "detector" else self.methods[method]
        return self.folder / entry["scenarios"][scenario]["results"] / f"{case}.h5"
