"""How well the detector found the corrupted lines, in each scenario."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mocobench.reporting.run import Run
from mocobench.tracks.simulated.line_orders import assign_shots

# Beyond this share of corrupted lines, flagging them all scores an F1 of 0.95.
NEARLY_ALL = 0.9
NO_F1 = (
    f"F1 says nothing where no line is corrupted, or over {NEARLY_ALL:.0%} are, and is left out."
)


@dataclass(frozen=True)
class LineCounts:
    """Means per scan."""

    lines: float
    corrupted: float
    false_alarms: float
    misses: float
    label_varies: bool
    failed: int

    def ratios(self) -> list[str]:
        """Precision, recall, F1, and the F1 of flagging every line."""
        if not self.label_varies:
            return ["–"] * 4
        hits = self.corrupted - self.misses
        fractions = [
            (hits, hits + self.false_alarms),
            (hits, self.corrupted),
            (2 * hits, hits + self.false_alarms + self.corrupted),
            (2 * self.corrupted, self.corrupted + self.lines),
        ]
        return [f"{part / whole:.3f}" if whole else "–" for part, whole in fractions]

    def describe(self) -> str:
        if self.failed:
            return f"it failed on {self.failed} of the cases"
        if pd.isna(self.corrupted):
            return "the truly corrupted lines are unknown"
        if not self.corrupted:
            return f"no line is corrupted, {self.false_alarms:.1f} false alarms per scan"
        if not self.label_varies:
            return f"nearly every line is corrupted, {self.misses:.1f} missed per scan"
        precision, recall, f1, trivial = self.ratios()
        return f"F1 {f1} (precision {precision}, recall {recall}, F1 of flagging all {trivial})"


def count_lines(run: Run) -> dict[str, LineCounts]:
    if run.detector_scores is None:
        return {}
    counts = {}
    for scenario, cases in run.detector_scores.groupby("scenario", sort=False):
        means = cases.reindex(
            columns=["corrupted_lines", "line_false_alarms", "line_misses"]
        ).mean()
        corrupted, false_alarms, misses = means
        failed = int((cases["status"] != "ok").sum())
        counts[scenario] = LineCounts(
            _lines(run, cases), corrupted, false_alarms, misses, label_varies(run, scenario), failed
        )
    return counts


def label_varies(run: Run, scenario: str) -> bool:
    cases = run.scores[run.scores["scenario"] == scenario]
    corrupted = cases.reindex(columns=["corrupted_lines"])["corrupted_lines"].mean()
    return bool(0 < corrupted <= NEARLY_ALL * _lines(run, cases))


def _lines(run: Run, cases: pd.DataFrame) -> float:
    """The lines measured per scan in one scenario, from its settings where none are recorded."""
    if "measured_lines" in cases:
        return cases["measured_lines"].mean()
    scenario = run.scenarios[cases["scenario"].iloc[0]].settings
    return int((assign_shots(scenario, np.ones(run.settings.dataset.matrix, bool)) >= 0).sum())
