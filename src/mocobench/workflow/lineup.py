"""The rows, scenarios and metrics that a run's settings ask for."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

from mocobench.config import Settings, Variant
from mocobench.errors import UserError, unknown
from mocobench.plugins.declaration import Declaration, read_method, read_metric
from mocobench.plugins.discovery import DETECTOR, find_plugins
from mocobench.privacy import without_paths
from mocobench.seeds import digest
from mocobench.tracks.simulated.scenario import Scenario


@dataclass(frozen=True)
class Row:
    """One row of the table, in each scenario."""

    name: str
    title: str
    method: str
    declaration: Declaration
    candidates: list[dict[str, Any]]
    """Its parameter values: several sets, if `select` is to pick among them."""
    select: str | None = None
    mask: str | None = None


@dataclass(frozen=True)
class NamedScenario:
    name: str
    family: str
    """The name without a severity. Members of a family share their random draws."""
    scored: Scenario
    training: Scenario


def detector_row(settings: Settings) -> Row:
    detector = read_method(DETECTOR)
    values = detector.resolve(settings.parameters.get("detector", {}))
    return Row("detector", detector.title, "detector", detector, [values])


def table_rows(settings: Settings) -> list[Row]:
    files = find_plugins("methods")
    if "detector" in files or "detector" in settings.variants:
        raise UserError("The name 'detector' belongs to the line detector. Rename your method.")
    if clashes := files.keys() & settings.variants.keys():
        raise UserError(f"The variant '{min(clashes)}' has a method's name. Give it another.")
    for name in settings.parameters.keys() - files.keys() - {"detector"}:
        raise unknown("method under parameters", name, [*files, "detector"])
    rows: list[Row] = []
    for name in settings.methods:
        variant = settings.variants.get(name, Variant(method=name))
        if variant.method not in files:
            raise unknown("method", variant.method, [*files, *settings.variants])
        declaration = read_method(files[variant.method])
        rows += _rows_of(name, variant, declaration, settings)
    return rows


def _rows_of(name: str, variant: Variant, method: Declaration, settings: Settings) -> Iterator[Row]:
    fixed = settings.parameters.get(variant.method, {}) | variant.parameters
    candidates = [
        method.resolve(fixed | dict(zip(variant.sweep, values, strict=True)))
        for values in product(*variant.sweep.values())
    ]
    title = variant.title or (method.title if name == variant.method else name)
    mask = (variant.mask or settings.mask) if method.needs("mask") else None
    if variant.select or not variant.sweep:
        yield Row(name, title, variant.method, method, candidates, variant.select, mask)
        return
    keys = {setting: method.keys_of(setting)[0] for setting in variant.sweep}
    distinct = {digest(values): values for values in candidates}.values()
    labels = [
        ", ".join(f"{setting}={without_paths(values[key])}" for setting, key in keys.items())
        for values in distinct
    ]
    for number, (label, values) in enumerate(zip(labels, distinct, strict=True), 1):
        swept = label if labels.count(label) == 1 else f"{label}, no. {number}"
        yield Row(
            f"{name}({swept})", f"{title} ({swept})", variant.method, method, [values], None, mask
        )


def named_scenarios(settings: Settings) -> list[NamedScenario]:
    scenarios = []
    for family in settings.scenarios:
        if family not in settings.motion:
            raise unknown("scenario", family, settings.motion)
        scenario = settings.motion[family]
        for scale in dict.fromkeys(scenario.scales):
            name = family if len(scenario.scales) == 1 else f"{family}_x{scale:g}"
            scored = scenario.model_copy(update={"scales": [scale], "training": {}})
            scenarios.append(NamedScenario(name, family, scored, scenario.for_training()))
    return scenarios


def read_metrics(names: list[str]) -> dict[str, Declaration]:
    files = find_plugins("metrics")
    for name in names:
        if name not in files:
            raise unknown("metric", name, files)
    return {name: read_metric(files[name]) for name in names}
