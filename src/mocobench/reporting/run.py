"""A finished run, as read back from `run.json` and `scores.csv`."""

from functools import cached_property
from pathlib import Path

import pandas as pd

from mocobench.core.files import check_version, reading, write_text
from mocobench.plugins.motion_model import KINDS, kinds_in
from mocobench.privacy import hide_paths
from mocobench.reporting.records import MetricRecord, RunRecord

TEXT_COLUMNS = (
    *("scenario", "method", "case", "subject", "slice", "status", "reason"),
    *("case_id", "commit", "hardware"),
)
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


class Run:
    def __init__(self, folder: str | Path, tables: Path | None = None) -> None:
        """`tables` holds `run.json` and the CSV files, where they are not yet in `folder`."""
        self.folder = Path(folder).expanduser()
        self._tables = tables or self.folder
        self.record = RunRecord.load(self._tables / "run.json")
        self.settings = self.record.settings
        self.cases = self.record.cases
        self.scenarios = {scenario.name: scenario for scenario in self.record.scenarios}
        self.methods = {method.name: method for method in self.record.methods}
        self.metrics = {metric.name: metric for metric in self.record.metrics}

    def __repr__(self) -> str:
        return f"Run({str(self.folder)!r})"

    @cached_property
    def scores(self) -> pd.DataFrame:
        """One row for each scenario, method and case."""
        scores = read_csv(self._tables / "scores.csv")
        scores["reason"] = scores["reason"].map(hide_paths, na_action="ignore")
        with reading(self._tables / "scores.csv"):
            expected = len(self.cases) * len(self.methods) * len(self.scenarios)
            if len(scores) != expected:
                raise ValueError(f"it has {len(scores)} rows of {expected}")
        return scores

    @cached_property
    def detector_scores(self) -> pd.DataFrame | None:
        return read_csv(self._tables / "detector.csv") if self.record.detector else None

    def distinct(self, column: str) -> list[str]:
        """The values in a text column of the scores, which an earlier release may not have."""
        return list(self.scores[column].dropna().unique()) if column in self.scores else []

    @property
    def table_metrics(self) -> list[MetricRecord]:
        return [metric for metric in self.metrics.values() if metric.in_table]

    @property
    def main_metric(self) -> MetricRecord:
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
        return [name for name, method in self.methods.items() if method.bound]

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
        marks += ["true mask"] * (entry.mask == "oracle")
        return hide_paths(f"{entry.title} ({', '.join(marks)})" if marks else entry.title)

    def outside_model(self, method: str, scenario: str) -> str:
        """What the scenario holds that the method's stated model does not."""
        if (model := self.methods[method].motion_model) is None:
            return ""
        kinds = kinds_in(self.scenarios[scenario].settings)
        return ", ".join(KINDS[kind] for kind in kinds if kind not in model)

    def median_case(self, scenario: str) -> str:
        """The case whose main score, averaged over the methods, is the median."""
        rows = self.scores[self.scores["scenario"] == scenario]
        means = rows.groupby("case")[self.main_metric.name].mean().sort_values(kind="stable")
        return means.index[(len(means) - 1) // 2]

    def case_path(self, scenario: str, case: str) -> Path:
        return self.folder / self.scenarios[scenario].cases / f"{case}.h5"

    def result_path(self, method: str, scenario: str, case: str) -> Path:
        entries = {entry.name: entry for entry in self.record.methods_and_detector}
        return self.folder / entries[method].scenarios[scenario].results / f"{case}.h5"
