"""Where two runs differ, in their settings and in paired scores."""

from typing import Any

import pandas as pd

from mocobench.evaluation.statistics import summarise
from mocobench.privacy import without_paths
from mocobench.reporting.run import Run
from mocobench.reporting.tables import Cell, Table


def settings_difference(first: Run, second: Run) -> Table:
    table = Table("Settings that differ", ["Setting", "A", "B"], text_columns=3)
    a, b = _flat_settings(first, second), _flat_settings(second, first)
    for key in a | b:
        if a.get(key) != b.get(key):
            table.add([key, *(str(without_paths(each.get(key, "–"))) for each in (a, b))], [])
    table.notes = [] if table.rows else ["None."]
    return table


def _flat_settings(run: Run, other: Run) -> dict[str, Any]:
    record = run.record
    methods = {m["name"]: m for m in filter(None, [*run.methods.values(), record["detector"]])}
    facts = run.settings | {key: record[key] for key in ("commit", "hardware", "versions")}
    facts["data"] = record["data"]["description"]
    checksums = set(record["data"]["checksums"].values())
    unshared = checksums - set(other.record["data"]["checksums"].values())
    facts["scans only in this run"] = len(unshared) or None
    facts["motion"] = {n: s["settings"] for n, s in run.scenarios.items() if n in other.scenarios}
    facts["training"] = {n: run.scenarios[n].get("training", {}) for n in facts["motion"]}
    facts["parameters"] = {
        name: {"mask": method["mask"]}
        | ({"candidates": method["candidates"]} if method["select"] else method["candidates"][0])
        for name, method in methods.items()
        if name in other.methods or name == "detector"
    }
    return pd.json_normalize(facts).to_dict("records")[0]


def score_difference(first: Run, second: Run) -> Table:
    metrics = [metric for metric in first.table_metrics if metric.name in second.metrics]
    headings = ["Scenario", "Method", "Cases", *(metric.heading for metric in metrics)]
    table = Table("Scores of B minus those of A", headings)
    keys, names = ["scenario", "method", "subject", "slice", "case"], [m.name for m in metrics]
    a, b = (run.scores.set_index(keys)[names] for run in (first, second))
    shared = a.index.intersection(b.index, sort=False)
    for (scenario, method), rows in (b.loc[shared] - a.loc[shared]).groupby(keys[:2], sort=False):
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
    table.notes = [
        "Means over the slices that both runs scored, with 95 % intervals if there are enough "
        "subjects."
        if table.rows
        else "The runs have no scenario, method and slice in common, so no scores can be paired."
    ]
    return table
