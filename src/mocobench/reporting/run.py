"""A finished run, as read back from `run.json` and `scores.csv`."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from mocobench.core.files import check_version, reading, write_text
from mocobench.evaluation.settings import OF_STILL
from mocobench.plugins.motion_model import KINDS, kinds_in
from mocobench.privacy import hide_paths
from mocobench.runs.records import MethodRecord, MetricRecord
from mocobench.runs.stored import StoredRun

if TYPE_CHECKING:
    from torch import nn

    from mocobench.runs.replay import Replay

TEXT_COLUMNS = (
    *("scenario", "method", "case", "subject", "slice", "status", "reason"),
    *("case_id", "commit", "hardware", "still"),
)
# These are alike in every method's row for a case.
CASE_COLUMNS = (
    *("scenario", "case", "subject", "case_id", "slice"),
    *("corrupted_lines", "centre_distance", "measured_lines", "fold", "still", "rating"),
    *(f"rating{OF_STILL}", "format_version"),
)
UNCORRECTED = "corrupted"
NOT_RUN = "no merged run had it in this scenario"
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


class Run(StoredRun):
    """A finished run's scores, cases, results and models."""

    def model(self, method: str, scenario: str | None = None, fold: int = 0) -> nn.Module:
        """A trained network, once today's code has reproduced a stored result with it."""
        from mocobench.runs.lending import lend  # Tables and reports need no torch.

        return lend(self, method, self.scenario_or_first(scenario), fold=fold).network()

    def replay(
        self, method: str, scenario: str | None = None, case: str | None = None, device: str = "cpu"
    ) -> Replay:
        """By default, the first case on which the method failed, or else the first of all."""
        from mocobench.runs.replay import Replay, as_edited

        failed = self.scores.query("method == @method and status == 'failed'")
        for column, wanted in {"scenario": scenario, "case": case}.items():
            failed = failed if wanted is None else failed[failed[column] == wanted]
        if not failed.empty:
            scenario, case = failed.iloc[0][["scenario", "case"]]
        scenario, case = self.scenario_or_first(scenario), self.cases[0] if case is None else case
        edited = as_edited(self, method, scenario, device, self.fold(scenario, case))
        return Replay.load(self, method, scenario, case, edited)

    @cached_property
    def metrics(self) -> dict[str, MetricRecord]:
        return {metric.name: metric for metric in self.record.metrics}

    @cached_property
    def scores(self) -> pd.DataFrame:
        """One row for each scenario, method and case."""
        scores = read_csv(self.tables / "scores.csv")
        scores["reason"] = scores["reason"].map(hide_paths, na_action="ignore")
        with reading(self.tables / "scores.csv"):
            expected = len(self.cases) * len(self.methods) * len(self.scenarios)
            if len(scores) != expected:
                raise ValueError(f"it has {len(scores)} rows of {expected}")
        return scores

    @cached_property
    def detector_scores(self) -> pd.DataFrame | None:
        return read_csv(self.tables / "detector.csv") if self.record.detector else None

    def rows_of(self, method: str) -> pd.DataFrame:
        """Its scores in the scenarios that it was run on."""
        return self.scores[(self.scores["method"] == method) & (self.scores["reason"] != NOT_RUN)]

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
        rows = self.scores[finished.transform("all")]
        # A metric need not apply to every case, but all means must be over the same ones.
        values = rows[list(self.metrics)]
        lacking = values.isna().groupby([rows["scenario"], rows["case"]]).transform("any")
        return rows.assign(**values.mask(lacking))

    @cached_property
    def scored(self) -> list[str]:
        """The methods that have a score for any case."""
        names = set(self.scores["method"][self.scores["status"] == "ok"])
        return [name for name in self.methods if name in names]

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
        marks += ["true mask"] * (entry.mask == "oracle") + ["imported"] * entry.imported
        marks += ["control"] * entry.control + ["pretrained"] * entry.pretrained
        marks += ["borrowed"] if entry.lender else self._training_marks(entry)
        marks += ["undertrained"] * entry.undertrained
        return hide_paths(f"{entry.title} ({', '.join(marks)})" if marks else entry.title)

    def _training_marks(self, entry: MethodRecord) -> list[str]:
        trained = [files for files in entry.scenarios.values() if files.model]
        if any(files.training and files.training.is_real for files in entry.scenarios.values()):
            return [f"trained on real {'pairs' if entry.learns_from == 'pairs' else 'scans'}"]
        if entry.learns_from == "stills":
            return []
        is_real = any(scenario.settings.is_real for scenario in self.scenarios.values())
        return ["trained on simulation"] if is_real and trained else []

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
