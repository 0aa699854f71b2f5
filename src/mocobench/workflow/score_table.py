"""The job of the rule `score`: one table, in which a result gets only the metrics that it lacks."""

from pathlib import Path
from typing import Any

from mocobench.core.files import read_json, write_json
from mocobench.core.store import cases_in
from mocobench.evaluation.settings import OF_STILL
from mocobench.workflow.runner import Failure, Runner, failure_of


def score(runner: Runner, cases: Path, folders: list[Path]) -> bool:
    """Write the table, and say whether any row failed. An entry holds scores by metric file."""
    names, metrics = runner.arguments.pop("names"), runner.arguments.pop("metrics")
    parts: dict[tuple[str, str], list[Path | Failure]] = {}
    tasks = {}
    for name, folder in zip(names, folders, strict=True):
        for case in cases_in(cases):
            inputs = {"case": cases / f"{case}.h5", "result": folder / f"{case}.h5"}
            if failure := failure_of(inputs):
                parts[name, case] = [failure]
                continue
            parts[name, case] = [*(found := runner.find(key := runner.key(inputs)))]
            known = {file for entry in found for file in read_json(entry)}
            missing = [] if name == "detector" else sorted({*metrics.values()} - known)
            if missing or not found:
                files = {"metrics": {file: runner.present.path(file) for file in missing}}
                variant = (missing, runner.output.name)
                tasks[name, case] = runner.task(key, f"{name} {case}", inputs | files, variant)
    for label, end in zip(tasks, runner.carry_out(list(tasks.values())), strict=True):
        parts[label].append(end)
    rows = [{"method": n, "case": c} | _row(each, metrics) for (n, c), each in parts.items()]
    write_json(runner.output, {"rows": rows})
    return any(row["status"] == "failed" for row in rows)


def _row(parts: list[Path | Failure], metrics: dict[str, str]) -> dict[str, Any]:
    row: dict[str, Any] = {}
    for part in parts:
        if not isinstance(part, Path):
            return {"status": "failed"} | part
        row |= read_json(part)
    scores = {
        metric + end: row[file + end]
        for metric, file in metrics.items()
        for end in ("", OF_STILL)
        if file + end in row
    }
    return {column: value for column, value in row.items() if "/" not in column} | scores
