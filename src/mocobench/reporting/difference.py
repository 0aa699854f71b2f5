"""Where two runs differ, in their settings and in paired scores."""

from typing import Any

import pandas as pd

from mocobench.config import load_settings
from mocobench.evaluation.statistics import summarise
from mocobench.privacy import without_paths
from mocobench.reporting.prose import counted
from mocobench.reporting.run import Run
from mocobench.reporting.tables import Cell, Table


def differing_settings(first: Run, second: Run) -> dict[str, tuple[str, str]]:
    a, b = _flat(_settings(first, second)), _flat(_settings(second, first))
    defaults = _flat(_defaults(first)) | _flat(_defaults(second))
    return {
        key: (str(without_paths(a.get(key, "–"))), str(without_paths(b.get(key, "–"))))
        for key in a | b
        # A run that did not record a setting is older than it, and counts as at its default.
        if a.get(key, defaults.get(key)) != b.get(key, defaults.get(key))
    }


def settings_difference(first: Run, second: Run) -> Table:
    table = Table("Settings that differ", ["Setting", "A", "B"], text_columns=3)
    for key, values in differing_settings(first, second).items():
        table.add([key, *values], [])
    table.notes = [] if table.rows else ["None."]
    for label, run in {"A": first, "B": second}.items():
        if not any(scenario.training for scenario in run.scenarios.values()):
            table.notes.append(f"{label} did not record the motion that networks were trained on.")
    return table


def _flat(settings: dict[str, Any]) -> dict[str, Any]:
    return pd.json_normalize(settings).to_dict("records")[0]


def _settings(run: Run, other: Run) -> dict[str, Any]:
    """Without the scenarios, methods and versions on which `other` is silent."""
    record = run.record
    scenarios = [scenario for name, scenario in run.scenarios.items() if name in other.scenarios]
    methods = {method.name for method in other.record.methods_and_detector}
    unshared = set(record.data.checksums.values()) - set(other.record.data.checksums.values())
    return run.settings.model_dump(mode="json") | {
        "commit": ", ".join(sorted(run.distinct("commit"))) or record.commit,
        "hardware": "; ".join(sorted(run.distinct("hardware"))) or record.hardware,
        "versions": {
            n: number for n, number in record.versions.items() if n in other.record.versions
        },
        "data": record.data.description,
        "training data": record.training_data and record.training_data.description,
        "scans only in this run": len(unshared) or None,
        "motion": {scenario.name: scenario.settings.as_settings() for scenario in scenarios},
        "training": {
            scenario.name: scenario.training.as_settings()
            for scenario in scenarios
            if scenario.training and other.scenarios[scenario.name].training
        },
        "parameters": {
            method.name: {"mask": method.mask}
            | ({"candidates": method.candidates} if method.select else method.candidates[0])
            for method in record.methods_and_detector
            if method.name in methods
        },
    }


def _defaults(run: Run) -> dict[str, Any]:
    parameters = {method.name: method.defaults for method in run.record.methods_and_detector}
    return load_settings({}).model_dump(mode="json") | {"parameters": parameters}


def score_difference(first: Run, second: Run) -> Table:
    metrics = [metric for metric in first.table_metrics if metric.name in second.metrics]
    headings = ["Scenario", "Method", "Cases", *(metric.heading for metric in metrics)]
    table = Table("Scores of B minus those of A", headings)
    identified = all(run.distinct("case_id") for run in (first, second))
    keys = ["scenario", "method", *(["case_id"] if identified else ["subject", "slice", "case"])]
    a, b = (run.scores.set_index(keys, drop=False) for run in (first, second))
    shared, names = a.index.intersection(b.index, sort=False), [m.name for m in metrics]
    gains = b.loc[shared, names] - a.loc[shared, names]
    gains.index = pd.MultiIndex.from_frame(a.loc[shared, ["scenario", "method", "subject"]])
    for (scenario, method), rows in gains.groupby(keys[:2], sort=False):
        labels = [scenario, first.title(method)]
        if missing := rows.isna().any(axis=1).sum():
            table.add(labels, [Cell(str(len(rows)))], f"{missing} without a score in A or B")
            continue
        cells = [Cell(str(len(rows)))]
        for metric, row in zip(metrics, summarise(rows).itertuples(), strict=True):
            interval = (
                "" if pd.isna(row.low) else f" ({metric.show(row.low)} to {metric.show(row.high)})"
            )
            changed = rows[metric.name].any()
            cells.append(
                Cell(metric.show(row.difference, "+") + interval if changed else "identical")
            )
        table.add(labels, cells)
    unit = "case" if identified else "slice"
    table.notes = [
        f"Means over the {unit}s that both runs scored, with 95 % intervals if there are enough "
        "subjects."
        if table.rows
        else f"The runs have no scenario, method and {unit} in common, so no scores can be paired."
    ]
    if identified:
        table.notes += _unpaired_cases(first, second)
    return table


def _unpaired_cases(first: Run, second: Run) -> list[str]:
    a, b = (run.scores.groupby("scenario")["case_id"].agg(set) for run in (first, second))
    parts = [
        f"{name}: {counted(len(a[name] - b[name]), 'case')} only in A and "
        f"{len(b[name] - a[name])} only in B"
        for name in first.scenarios
        if name in b and a[name] != b[name]
    ]
    return [f"The cases differ, and these are left out. {'; '.join(parts)}."] if parts else []
