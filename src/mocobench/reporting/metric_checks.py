"""What real pairs say about the metrics themselves."""

import pandas as pd

from mocobench.data.catalog import scan_of
from mocobench.evaluation.settings import OF_STILL
from mocobench.reporting.controls import control_gains
from mocobench.reporting.run import UNCORRECTED, Run
from mocobench.reporting.tables import Cell, Table, TableLine
from mocobench.runs.records import MetricRecord

FEWEST_RATINGS = 3
NOTES = [
    "'Still scan better' counts the pairs, by their slices' mean, and the slices in which a metric "
    "that needs no reference prefers the still scan to the moving one.",
    "A control's gain is over the uncorrected scan. Above zero, the metric is fooled.",
]
READERS = (
    "Readers' ρ is Spearman's, over the rated scans, and positive where metric and readers agree. "
    "A metric that needs a reference has only the moving scans."
)


def metric_checks(run: Run) -> list[Table]:
    """A table for each scenario of real motion."""
    scenarios = run.complete[run.complete["method"] == UNCORRECTED].groupby("scenario", sort=False)
    return [
        _table(run, name, rows) for name, rows in scenarios if run.scenarios[name].settings.is_real
    ]


def _table(run: Run, scenario: str, slices: pd.DataFrame) -> Table:
    by_scan = slices.groupby(slices["slice"].map(scan_of))
    scans = by_scan.mean(numeric_only=True).join(by_scan["still"].first())
    gains = {row: gain for (name, row), gain in control_gains(run).iterrows() if name == scenario}
    is_rated = "rating" in scans and scans["rating"].notna().any()
    headings = ["Metric", *(f"Gain of {run.title(name)}" for name in gains)]
    headings += ["Still scan better: pairs", "Slices", *["Readers' ρ"] * bool(is_rated)]
    table = Table(f"How far each metric can be trusted in {scenario}", headings, text_columns=1)
    table.notes = NOTES + [READERS] * bool(is_rated)
    for metric in (metric for metric in run.metrics.values() if slices[metric.name].notna().any()):
        texts = [
            metric.show(gain[metric.name], "+") + "‡" * bool(gain[metric.name] > 0)
            for gain in gains.values()
        ]
        texts += [_still_better(rows, metric) for rows in (scans, slices)]
        texts += [_agreement(scans, metric)] if is_rated else []
        table.rows.append(TableLine([*map(Cell, [metric.heading, *texts])]))
    return table


def _still_better(rows: pd.DataFrame, metric: MetricRecord) -> str:
    if metric.name + OF_STILL not in rows:
        return "–"
    lead = metric.sign * (rows[metric.name + OF_STILL] - rows[metric.name]).dropna()
    return f"{(lead > 0).sum()} of {len(lead)}"


def _agreement(scans: pd.DataFrame, metric: MetricRecord) -> str:
    """The lowest rating is the best."""
    rated = scans[[metric.name, "rating"]]
    if metric.name + OF_STILL in scans:
        # Each of a person's moving scans has the still one on other pixels, but it is one scan.
        stills = scans.groupby("still")[[metric.name + OF_STILL, "rating" + OF_STILL]].mean()
        rated = pd.concat([rated, stills.set_axis(rated.columns, axis=1)])
    rated = rated.dropna()
    if len(rated) < FEWEST_RATINGS or rated.nunique().min() < 2:
        return "–"
    return f"{-metric.sign * rated.corr('spearman').iloc[0, 1]:+.2f} ({len(rated)} scans)"
