"""Collect a run's stored scores into `scores.csv`, `detector.csv` and `run.json`."""

from itertools import starmap
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mocobench.core.files import FORMAT_VERSION, failure_path, read_json, write_json
from mocobench.core.provenance import provenance
from mocobench.core.store import cases_in, read_fields, read_record
from mocobench.data.catalog import Catalog, scan_of
from mocobench.evaluation.settings import OF_STILL
from mocobench.privacy import hide_paths
from mocobench.reporting.run import write_csv


def gather(out: Path, layout: dict[str, Any], target: Path) -> pd.DataFrame:
    """Write the three files to `target`, and return the rows that failed."""
    catalog = Catalog.load(out / layout["catalog"])
    cases = cases_in(out / layout["scenarios"][0]["cases"])
    pairs = _pair_facts(catalog)
    facts = {
        scenario["name"]: {
            case: _case_facts(out / scenario["cases"] / f"{case}.h5", layout["folds"], pairs)
            for case in cases
        }
        for scenario in layout["scenarios"]
    }
    detectors = [layout["detector"]] if layout["detector"] else []
    for method in layout["methods"] + detectors:
        for files in method["scenarios"].values():
            _record_winners(out, method, files, layout["folds"])
    found = {"cases": cases, "data": _describe(catalog)}
    if layout["training_catalog"] != layout["catalog"]:
        found["training_data"] = _describe(Catalog.load(out / layout["training_catalog"]))
    write_json(target / "run.json", layout | found | provenance())

    outcomes = {
        (scenario["name"], row.pop("method"), row.pop("case")): row
        for scenario in layout["scenarios"]
        for row in read_json(out / scenario["scores"])["rows"]
    }
    metrics = [metric["name"] for metric in layout["metrics"]]
    scores = _table(outcomes, layout["methods"], facts, metrics)
    _write(scores, target / "scores.csv")
    if detectors:
        _write(_table(outcomes, detectors, facts, []), target / "detector.csv")
    return scores[scores["status"] == "failed"]


def _write(table: pd.DataFrame, path: Path) -> None:
    reasons = table["reason"].map(hide_paths, na_action="ignore")
    write_csv(table.drop(columns="log").assign(reason=reasons), path)


def _describe(catalog: Catalog) -> dict[str, Any]:
    return {name: getattr(catalog, name) for name in ("description", "subjects", "checksums")}


def _pair_facts(catalog: Catalog) -> dict[str, dict[str, Any]]:
    """By each moving scan's name: its still scan, and what readers gave both."""
    given = {entry.name: entry.rating for entry in catalog.entries}
    return {
        entry.name: {
            "still": entry.still,
            "rating": entry.rating,
            f"rating{OF_STILL}": given[entry.still],
        }
        for entry in catalog.entries
        if entry.still
    }


def _case_facts(path: Path, folds: int, pairs: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """Who a case shows, and how hard it is: that turns on how near the centre motion falls."""
    case = read_record(path)
    who = {"subject": case["subject"], "case_id": case["identity"], "slice": case["slice"]}
    who |= {"fold": case["fold"]} if folds > 1 else {}
    if "mask" not in case:
        return who | {"measured_lines": (case["shots"] >= 0).sum()} | pairs[scan_of(case["slice"])]
    distances = np.abs(np.flatnonzero(case["mask"]) - len(case["mask"]) // 2)
    return who | {
        "corrupted_lines": len(distances),
        "centre_distance": distances.min() if len(distances) else None,
        "measured_lines": (case["shots"] >= 0).sum(),
    }


def _record_winners(out: Path, method: dict[str, Any], files: dict[str, Any], folds: int) -> None:
    """Keep the parameters and weights that made this scenario's results."""
    choice, models = files.pop("choice"), files.pop("models")
    is_chosen = choice and not failure_path(out / choice).exists()
    choices = read_json(out / choice)["folds"] if is_chosen else [{"winner": 0}] * folds

    def made_by(fold: int, chosen: dict[str, Any]) -> dict[str, Any]:
        model = models[chosen["winner"] * folds + fold] if models else None
        model = None if model and failure_path(out / model).exists() else model
        return {
            "parameters": method["candidates"][chosen["winner"]],
            "model": model,
            "curves": read_fields(out / model).get("curves", []) if model else [],
            "validation_means": chosen.get("means"),
        }

    first, *later = starmap(made_by, enumerate(choices))
    files |= first | {"later_folds": later}


def _table(
    outcomes: dict[tuple[str, str, str], dict[str, Any]],
    methods: list[dict[str, Any]],
    facts: dict[str, dict[str, Any]],
    metrics: list[str],
) -> pd.DataFrame:
    rows = pd.DataFrame(
        {"scenario": scenario, "method": method["name"], "case": case}
        | known
        | outcomes[scenario, method["name"], case]
        for scenario, cases in facts.items()
        for method in methods
        for case, known in cases.items()
    )
    first = ["scenario", "method", "case", "subject", *metrics, "seconds", "status", "reason"]
    first += [
        "peak_memory_mb",
        "training_seconds",
        "device",
        "backend",
        "commit",
        "hardware",
        "log",
    ]
    columns = first + [column for column in rows if column not in first]
    return rows.reindex(columns=columns).assign(format_version=FORMAT_VERSION)
