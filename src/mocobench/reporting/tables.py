"""The run's tables, in no particular format."""

from dataclasses import dataclass, field

import pandas as pd

from mocobench.reporting import detection, prose, published
from mocobench.reporting.comparisons import significant_leaders
from mocobench.reporting.controls import control_gains, credited_means
from mocobench.reporting.run import Run
from mocobench.runs.records import MetricRecord

COSTS = {"seconds": "Seconds", "peak_memory_mb": "Memory (MB)", "training_seconds": "Training (s)"}
ESTIMATES = {
    "rotation_error": "Rotation error (°)",
    "translation_error": "Translation error (mm)",
    "endpoint_error": "End-point error (mm)",
    "line_f1": "Line F1",
}


@dataclass(frozen=True)
class Cell:
    text: str
    bold: bool = False


@dataclass
class TableLine:
    cells: list[Cell]
    remark: str = ""
    """Stands in place of the remaining cells."""
    rule: str = ""
    """Above the row: 'strong' for a new scenario, 'light' to set rows apart within one."""


@dataclass
class Table:
    title: str
    headings: list[str]
    rows: list[TableLine] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    text_columns: int = 2

    def add(
        self, labels: list[str], cells: list[Cell], remark: str = "", apart: bool = False
    ) -> None:
        starts_group = bool(self.rows) and self.rows[-1].cells[0].text != labels[0]
        rule = "strong" if starts_group else "light" * apart
        self.rows.append(TableLine([*map(Cell, labels), *cells], remark, rule))


def summary(run: Run) -> pd.DataFrame:
    """Table 1 as numbers. A method that missed any case of a scenario has no means there."""
    keys = ["scenario", "method"]
    groups = run.scores.groupby(keys, sort=False)
    table = groups.agg(cases=("case", "size"), subjects=("subject", "nunique"))
    for status in ("failed", "skipped"):
        table[status] = groups["status"].agg(lambda column, status=status: (column == status).sum())
    table["reason"] = groups["reason"].first()
    table["title"] = [run.title(method) for _, method in table.index]
    table["outside_model"] = [
        run.outside_model(method, scenario) for scenario, method in table.index
    ]
    complete = run.complete.groupby(keys, sort=False)
    for name in run.metrics:
        table[f"{name}_mean"], table[f"{name}_std"] = complete[name].mean(), complete[name].std()
    return table.join(complete.agg(dict.fromkeys(COSTS, "mean") | {"peak_memory_mb": "max"}))


def table_1(run: Run, comparisons: pd.DataFrame) -> Table:
    table = _score_table(run, run.table_metrics, list(COSTS), significant_leaders(run, comparisons))
    table.title = "Table 1. Motion correction by scenario and method"
    table.notes = prose.table_notes(run)
    return table


def further_metrics(run: Run) -> Table:
    metrics = [metric for metric in run.metrics.values() if not metric.in_table]
    table = _score_table(run, metrics, [], set())
    table.title = "Further metrics"
    table.notes = [f"{metric.title}: {metric.summary}" for metric in metrics]
    table.notes.append(f"{prose.describe_coverage(run, metrics)} {prose.BOLD}.".strip())
    table.notes += filter(None, [prose.describe_controls(run)])
    return table if metrics else Table("", [])


def _score_table(
    run: Run, metrics: list[MetricRecord], costs: list[str], leaders: set[tuple[str, str, str]]
) -> Table:
    headings = [f"{m.heading} {'↑' if m.higher_is_better else '↓'}" for m in metrics]
    rows = summary(run)
    texts = {"title": "Method"}
    if rows["outside_model"].ne("").any():
        texts["outside_model"] = "Outside its model"
    headings = ["Scenario", *texts.values(), *headings, *(COSTS[name] for name in costs)]
    table = Table("", headings, text_columns=1 + len(texts))
    means, gains = credited_means(run).sort_index(), control_gains(run)
    previous = None
    for (scenario, method), row in rows.iterrows():
        # The paper's methods come first; the rest are set apart from them.
        apart = previous == published.METHODS[-1] and method not in published.METHODS
        previous, labels = method, [scenario, *row[list(texts)]]
        if status := next((s for s in ("failed", "skipped") if row[s]), None):
            remark = f"{row[status]} of {row['cases']} cases {status}: {_shorten(row['reason'])}"
            table.add(labels, [], remark, apart)
            continue
        cells = []
        for metric in metrics:
            mean, spread = row[f"{metric.name}_mean"], row[f"{metric.name}_std"]
            text = metric.show(mean) + ("" if pd.isna(spread) else f" ± {metric.show(spread)}")
            best = (scenario, method) in means.index and _is_best(mean, means.loc[scenario], metric)
            text += "†" * ((scenario, metric.name, method) in leaders)
            text += "‡" * bool(gains[metric.name].get((scenario, method), 0) > 0)
            cells.append(Cell(text, best))
        table.add(labels, cells + [Cell(_amount(row[name])) for name in costs], apart=apart)
    return table


def _is_best(mean: float, rivals: pd.DataFrame, metric: MetricRecord) -> bool:
    """Values that print alike are bold alike."""
    best = rivals[metric.name].max() if metric.higher_is_better else rivals[metric.name].min()
    return pd.notna(mean) and metric.show(mean) == metric.show(best)


def _shorten(reason: str) -> str:
    return reason.partition("\n")[0][:160]


def _amount(value: float) -> str:
    return "–" if pd.isna(value) else f"{value:.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


def against_paper(run: Run) -> Table:
    metrics = [run.metrics[name] for name in published.METRICS if name in run.metrics]
    table = Table(
        "The paper's figures, and (this run minus the paper)",
        ["Scenario", "Method", *(f"Paper's {metric.heading}" for metric in metrics)],
        notes=[
            "As printed in Table 1 of the DDO-IN paper, for fastMRI brain. We did not measure them."
        ],
    )
    for (scenario, method), row in summary(run).iterrows():
        if printed := published.TABLE_1.get(scenario, {}).get(method):
            cells = []
            for metric in metrics:
                mean, spread = printed[published.METRICS.index(metric.name)]
                gap = row[f"{metric.name}_mean"] * metric.scale - mean
                cells.append(
                    Cell(f"{mean:.2f} ± {spread:.2f}" + ("" if pd.isna(gap) else f" ({gap:+.2f})"))
                )
            table.add([scenario, row["title"]], cells)
    return table


def paired(run: Run, comparisons: pd.DataFrame, scenario: str, metric: MetricRecord) -> Table:
    headings = ["Better", "Worse", "Difference", "95 % interval", "Cases won", "p (Holm)"]
    table = Table(f"{scenario}, {metric.heading}", headings)
    chosen = (comparisons["scenario"] == scenario) & (comparisons["metric"] == metric.name)
    for pair in comparisons[chosen].itertuples():
        tested = pd.notna(pair.p_holm)
        cells = [
            metric.show(pair.difference, "+"),
            f"{metric.show(pair.low)} to {metric.show(pair.high)}"
            if tested
            else "too few subjects",
            f"{100 * pair.win_rate:.0f} %",
            f"{pair.p_holm:.2g}" if tested else "–",
        ]
        table.add([run.title(pair.first), run.title(pair.second)], list(map(Cell, cells)))
    return table


def detector(run: Run) -> Table:
    headings = [
        "Scenario",
        "Corrupted lines",
        "False alarms",
        "Misses",
        "Precision",
        "Recall",
        "F1",
    ]
    table = Table("Line detector (kMR-Net)", [*headings, "F1 of flagging all"], text_columns=1)
    table.notes = [f"Lines are counted per scan. {detection.NO_F1}"]
    for scenario, counts in detection.count_lines(run).items():
        if counts.failed or pd.isna(counts.corrupted):
            table.rows.append(TableLine([Cell(scenario)], counts.describe()))
            continue
        texts = [f"{counts.corrupted:.1f} of {counts.lines:.0f}"]
        texts += [f"{counts.false_alarms:.1f}", f"{counts.misses:.1f}", *counts.ratios()]
        table.rows.append(TableLine([*map(Cell, [scenario, *texts])]))
    return table


def estimates(run: Run) -> Table:
    table = Table("Estimated motion", ["Scenario", "Method", *ESTIMATES.values()])
    table.notes = [
        "Errors are means over the lines that moved, in the cases that have any.",
        detection.NO_F1,
    ]
    values = run.contenders.reindex(columns=["scenario", "method", *ESTIMATES])
    telling = [name for name in run.scenarios if detection.label_varies(run, name)]
    values["line_f1"] = values["line_f1"].where(values["scenario"].isin(telling))
    means = values.groupby(["scenario", "method"], sort=False).mean().dropna(how="all")
    for (scenario, method), row in means.iterrows():
        table.add(
            [scenario, run.title(method)], [Cell("–" if pd.isna(v) else f"{v:.3f}") for v in row]
        )
    return table
