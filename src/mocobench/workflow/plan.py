"""From settings to jobs: the whole run, with the report as its last task."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mocobench.config import Settings
from mocobench.errors import UserError
from mocobench.evaluation.settings import SMALLEST_MATRIX
from mocobench.project import PACKAGE
from mocobench.tracks.simulated.scenario import Scenario
from mocobench.workflow.lineup import NamedScenario, Row, named_scenarios, read_metrics, table_rows
from mocobench.workflow.planner import Planner
from mocobench.workflow.tasks import Job, make_jobs

SLAB_MM = 20.0
# Paths can name patients. The other keys are recorded with the methods and scenarios that they set.
UNRECORDED: dict[str, Any] = {"dataset": {"folder", "manifest"}} | dict.fromkeys(
    ("out", "data", "resources", "motion", "parameters", "variants"), True
)
RESERVED_COLUMNS = {"scenario", "method", "case", "subject", "slice", "seconds", "status", "reason"}


@dataclass(frozen=True)
class Plan:
    jobs: dict[str, Job]
    identity: str
    """Names all that the tables and the report depend on."""


def make_plan(settings: Settings, work: Path) -> Plan:
    rows, scenarios = table_rows(settings), named_scenarios(settings)
    metrics = read_metrics(settings.metrics + settings.extra_metrics)
    if taken := RESERVED_COLUMNS & metrics.keys():
        raise UserError(f"scores.csv already has a column '{min(taken)}'. Rename that metric.")
    planner = Planner(_fit_dataset(settings, scenarios), work)
    detects = any(row.mask == "detector" for row in rows)
    layout = {
        "settings": planner.settings.model_dump(mode="json", exclude=UNRECORDED),
        "catalog": planner.catalog,
        "cases": planner.case_names(settings.split),
        "scenarios": [
            {"name": scenario.name, "family": scenario.family}
            | {
                "settings": _without_path(scenario.scored),
                "training": _without_path(scenario.training),
                "cases": planner.cases(scenario, settings.split),
            }
            for scenario in scenarios
        ],
        "methods": [_lay_out(planner, row, scenarios, list(metrics)) for row in rows],
        "detector": _lay_out(planner, planner.detector, scenarios, []) if detects else None,
        "metrics": [
            {
                "name": name,
                "title": metric.title,
                "summary": metric.summary,
                "unit": str(metric.constants.get("UNIT", "")),
                "percent": bool(metric.constants.get("PERCENT")),
                "in_table": name in settings.metrics,
                "higher_is_better": metric.higher_is_better,
            }
            for name, metric in metrics.items()
        ],
    }
    layout = _relative(layout, f"{work.parent}/")
    templates = sorted((PACKAGE / "reporting").glob("templates/*"))
    batch = planner.batch("report", "report", 600, *templates)
    output = Path(f"{planner.path(batch, layout)}.json")
    arguments = {"out": str(work.parent), "layout": layout | {"identity": output.stem}}
    planner.add(batch, str(output), "tables and report", list(planner.tasks), arguments)
    return Plan(make_jobs(planner.tasks.values(), work, settings.resources), output.stem)


def _lay_out(
    planner: Planner, row: Row, scenarios: list[NamedScenario], metrics: list[str]
) -> dict[str, Any]:
    split = planner.settings.split
    return {
        "name": row.name,
        "title": row.title,
        "method": row.method,
        "summary": row.declaration.summary,
        "bound": row.declaration.needs("truth"),
        "motion_model": row.declaration.motion_model,
        "mask": row.mask,
        "select": row.select,
        "candidates": row.candidates,
        "defaults": row.declaration.resolve({}),
        "scenarios": {
            scenario.name: {
                "models": [planner.model(row, values, scenario) for values in row.candidates],
                "choice": planner.choice(row, scenario),
                "results": planner.results(row, scenario, split),
                "scores": planner.scores(row, scenario, split, metrics, "tables"),
            }
            for scenario in scenarios
        },
    }


def _fit_dataset(settings: Settings, scenarios: list[NamedScenario]) -> Settings:
    if settings.dataset.matrix < SMALLEST_MATRIX:
        raise UserError(f"Set dataset.matrix to {SMALLEST_MATRIX} or more: VIF needs that many.")
    leaves_plane = any(s.scored.through_plane or s.training.through_plane for s in scenarios)
    if settings.dataset.slab_mm or not leaves_plane:
        return settings
    dataset = settings.dataset.model_copy(update={"slab_mm": SLAB_MM})
    return settings.model_copy(update={"dataset": dataset})


def _without_path(scenario: Scenario) -> dict[str, Any]:
    own_file = scenario.trace not in (None, "sample")
    return scenario.model_dump(exclude={"training"}) | ({"trace": "a file"} if own_file else {})


def _relative(value: Any, prefix: str) -> Any:
    if isinstance(value, dict):
        return {key: _relative(part, prefix) for key, part in value.items()}
    if isinstance(value, list):
        return [_relative(part, prefix) for part in value]
    return value.removeprefix(prefix) if isinstance(value, str) else value
