"""What a run holds and where, as `run.json` records it."""

from pathlib import Path
from typing import Any

from mocobench.core.facts import content
from mocobench.errors import UserError
from mocobench.lineup import Entrant
from mocobench.plugins.declaration import Declaration
from mocobench.runs.output_folder import IMPORTED, LISTING
from mocobench.tracks.simulated.scenario import OWN_TRACE, Scenario
from mocobench.workflow.plan import Plan

# Paths can name patients. The other keys are recorded with the methods and scenarios that they set.
UNRECORDED: dict[str, Any] = {"dataset": {"folder", "manifest"}} | dict.fromkeys(
    ("out", "data", "train_data", "resources", "motion", "parameters", "variants"), True
)
RECORDED = ("name", "title", "method", "candidates", "select", "mask")


def lay_out(plan: Plan) -> dict[str, Any]:
    """Plan every job but the report. Paths count from the output folder, which can then move."""
    lineup, split = plan.lineup, plan.settings.split
    settings = plan.settings.model_copy(update={"dataset": lineup.dataset})
    detectors = [lineup.detector] if any(e.mask == "detector" for e in lineup.entrants) else []
    scenarios = [
        {
            "name": scenario.name,
            "family": scenario.family,
            "settings": _without_path(scenario.scored),
            "training": _without_path(scenario.training),
            "cases": _stored(plan.cases(scenario, split)),
            "scores": _stored(
                plan.scores(lineup.entrants + detectors, scenario, split, list(lineup.metrics))
            ),
        }
        for scenario in lineup.scenarios
    ]
    return {
        "settings": settings.model_dump(mode="json", exclude=UNRECORDED),
        "catalog": _stored(plan.catalog(split)),
        "training_catalog": _stored(plan.catalog("train")),
        "folds": plan.folds,
        "scenarios": scenarios,
        "methods": [_method(plan, entrant) for entrant in lineup.entrants],
        "detector": _method(plan, lineup.detector) if detectors else None,
        "metrics": [_metric(n, m, n in settings.metrics) for n, m in lineup.metrics.items()],
        "work": list(map(_stored, plan.jobs)),
    } | ({"imported": imported} if (imported := _imported(plan)) else {})


def _imported(plan: Plan) -> dict[str, str]:
    """A digest of each row that `mocobench import` has left in the output folder."""
    folders = sorted(path.parent for path in plan.settings.out.glob(f"{IMPORTED}/*/{LISTING}"))
    for folder in folders:
        if folder.name in (entrant.name for entrant in plan.lineup.entrants):
            raise UserError(
                f"A method has the name of the imported row in {folder}. Rename either."
            )
    return {folder.name: content(folder) for folder in folders}


def _method(plan: Plan, entrant: Entrant) -> dict[str, Any]:
    method, split, companions = entrant.declaration, plan.settings.split, entrant.companions
    files = {
        scenario.name: {
            "models": list(map(_stored, plan.weights(entrant, scenario))),
            "choice": _stored(plan.choice(entrant, scenario)),
            "results": _stored(plan.results(entrant, scenario, split)),
            "training": entrant.training and _without_path(entrant.learns_from(scenario)),
            "cases": _stored(plan.cases(scenario, split, companions)) if companions else None,
        }
        for scenario in plan.lineup.scenarios
    }
    lender = entrant.lender
    return {name: getattr(entrant, name) for name in RECORDED} | {
        "pretrained": entrant.weights is not None,
        "lender": lender
        and lender.run.record.trained_on(lender.run.entry(lender.row)).model_dump(),
        "control": bool(method.constants.get("CONTROL")),
        "undertrained": bool({entrant.name, entrant.method} & {*plan.settings.undertrained}),
        "learns_from": method.learns_from,
        "companions": companions,
        "summary": method.summary,
        "bound": method.needs("truth"),
        "motion_model": method.motion_model,
        "defaults": method.resolve({}),
        "scenarios": files,
    }


def _metric(name: str, metric: Declaration, in_table: bool) -> dict[str, Any]:
    return {
        "name": name,
        "title": metric.title,
        "summary": metric.summary,
        "unit": str(metric.constants.get("UNIT", "")),
        "percent": bool(metric.constants.get("PERCENT")),
        "in_table": in_table,
        "higher_is_better": metric.higher_is_better,
    }


def _without_path(scenario: Scenario) -> dict[str, Any]:
    own_file = scenario.trace not in (None, "sample")
    return scenario.model_dump(exclude={"training"}) | ({"trace": OWN_TRACE} if own_file else {})


def _stored(output: str | None) -> str | None:
    return output and "/".join(Path(output).parts[-3:])
