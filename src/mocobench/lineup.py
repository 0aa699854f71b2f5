"""The rows, scenarios and metrics that a run's settings ask for."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

from mocobench.config import CONTROLS, Settings, Variant
from mocobench.errors import UserError, unknown
from mocobench.evaluation.settings import SMALLEST_MATRIX
from mocobench.network_origin import Lender, lent_parameters, start_of
from mocobench.plugins.declaration import Declaration, read_method, read_metric
from mocobench.plugins.discovery import DETECTOR, find_plugins
from mocobench.privacy import without_paths
from mocobench.runs.records import ON_REAL_PAIRS
from mocobench.seeds import digest
from mocobench.supply import supplies
from mocobench.tracks.simulated.scenario import Scenario

SLAB_MM = 20.0
RESERVED_COLUMNS = {
    *("scenario", "method", "case", "case_id", "subject", "slice", "seconds", "status", "reason"),
    *("commit", "hardware", "fold", "still", "rating", "moved_head"),
}
STILL = Scenario(trajectory="still")
REAL = Scenario(trajectory="real").model_dump(exclude={"training"})


@dataclass(frozen=True)
class Entrant:
    """One row of the table, in each scenario."""

    name: str
    title: str
    method: str
    declaration: Declaration
    candidates: list[dict[str, Any]]
    """Its parameter values: several sets, if `select` is to pick among them."""
    select: str | None = None
    mask: str | None = None
    training: dict[str, Any] | None = None
    """Changes to the motion that a scenario's networks learn from."""
    weights: Path | None = None
    lender: Lender | None = None
    is_idle: bool = False
    """It will skip every case, so nothing is trained for it."""

    def learns_from(self, scenario: NamedScenario) -> Scenario:
        usual = STILL if self.declaration.learns_from == "stills" else scenario.training
        return usual.changed(self.training or {})

    @property
    def companions(self) -> list[str]:
        """The kinds that any of its candidates takes."""
        return sorted(
            {kind for each in self.candidates for kind in self.declaration.companions(each)}
        )

    def trials(self) -> list[Entrant]:
        """Each candidate on its own."""
        return [
            replace(self, name=f"{self.name} {number}", candidates=[values], select=None)
            for number, values in enumerate(self.candidates, 1)
        ]


@dataclass(frozen=True)
class NamedScenario:
    name: str
    family: str
    """The name without a severity. Members of a family share their random draws."""
    scored: Scenario
    training: Scenario


class Lineup:
    def __init__(self, settings: Settings) -> None:
        self.entrants, self.scenarios = entrants(settings), named_scenarios(settings)
        detector = read_method(DETECTOR)
        values = detector.resolve(settings.parameters.get("detector", {}))
        self.detector = Entrant("detector", detector.title, "detector", detector, [values])
        self.metrics = read_metrics(settings.metrics + settings.extra_metrics)
        if taken := RESERVED_COLUMNS & self.metrics.keys():
            raise UserError(f"scores.csv already has a column '{min(taken)}'. Rename that metric.")
        if (dataset := settings.dataset).matrix < SMALLEST_MATRIX:
            raise UserError(
                f"Set dataset.matrix to {SMALLEST_MATRIX} or more: VIF needs that many."
            )
        learnt = [e.learns_from(s) for e in [*self.entrants, self.detector] for s in self.scenarios]
        if any(motion.through_plane for motion in learnt + [s.scored for s in self.scenarios]):
            dataset = dataset.model_copy(update={"slab_mm": dataset.slab_mm or SLAB_MM})
        self.dataset, are_real = dataset, [s.scored.is_real for s in self.scenarios]
        self.tested, self.training = supplies(
            settings.model_copy(update={"dataset": dataset}),
            tests_real=any(are_real),
            learns_real=any(motion.is_real for motion in learnt),
        )
        if any(are_real):
            self._prepare_for_real_motion(settings, all(are_real))
        self.counts = {"train": settings.n_train, "validation": settings.n_validation}
        self.counts[settings.split] = settings.n_test

    def _prepare_for_real_motion(self, settings: Settings, is_all: bool) -> None:
        """Add the controls, and for each network a second row that learns from real pairs."""
        if settings.scoring.protocol == "paper":
            raise UserError(
                "Real pairs are scored where both scans show the head, which the paper's protocol "
                "ignores. Use preset=real, or set scoring.protocol=percentile."
            )
        controls = [name for name in CONTROLS if name not in settings.methods]
        rows = entrants(settings.model_copy(update={"methods": controls})) + self.entrants
        is_futile, self.entrants = is_all and self.tested.holds_only_magnitudes, []
        for row in rows:
            if is_futile and row.declaration.needs_kspace:
                self.entrants.append(replace(row, mask=None, select=None, is_idle=True))
                continue
            self.entrants.append(row)
            sees_motion = row.declaration.is_trained and row.declaration.learns_from != "stills"
            if sees_motion and not (row.training or row.lender) and self.training.division.pairs:
                self.entrants.append(replace(row, name=row.name + ON_REAL_PAIRS, training=REAL))


def entrants(settings: Settings) -> list[Entrant]:
    files = find_plugins("methods")
    if "detector" in files or "detector" in settings.variants:
        raise UserError("The name 'detector' belongs to the line detector. Rename your method.")
    renamed = {name for name, variant in settings.variants.items() if name != variant.method}
    if clashes := files.keys() & renamed:
        raise UserError(f"The variant '{min(clashes)}' has another method's name. Rename it.")
    for name in settings.parameters.keys() - files.keys() - {"detector"}:
        raise unknown("method under parameters", name, [*files, "detector"])
    for name in {*settings.undertrained} - files.keys() - settings.variants.keys():
        raise unknown("undertrained method", name, [*files, *settings.variants])
    found: list[Entrant] = []
    for name in settings.methods:
        variant = settings.variants.get(name, Variant(method=name))
        if variant.method not in files:
            raise unknown("method", variant.method, [*files, *settings.variants])
        declaration = read_method(files[variant.method])
        found += _entrants_of(name, variant, declaration, settings)
    return found


def _entrants_of(
    name: str, variant: Variant, method: Declaration, settings: Settings
) -> Iterator[Entrant]:
    start = start_of(name, variant, method, settings)
    fixed = settings.parameters.get(variant.method, {}) | variant.parameters
    if method.owner:
        fixed = method.from_owner(settings.parameters.get(method.owner.path.stem, {})) | fixed
    if start["lender"]:
        fixed = lent_parameters(name, start["lender"], variant, method)
    candidates = [
        method.resolve(fixed | dict(zip(variant.sweep, values, strict=True)))
        for values in product(*variant.sweep.values())
    ]
    title = variant.title or (method.title if name == variant.method else name)
    mask = (variant.mask or settings.mask) if method.needs("mask") else None
    if variant.select or not variant.sweep:
        yield Entrant(
            name, title, variant.method, method, candidates, variant.select, mask, **start
        )
        return
    keys = {setting: method.keys_of(setting)[0] for setting in variant.sweep}
    distinct = {digest(values): values for values in candidates}.values()
    labels = [
        ", ".join(f"{setting}={without_paths(values[key])}" for setting, key in keys.items())
        for values in distinct
    ]
    for number, (label, values) in enumerate(zip(labels, distinct, strict=True), 1):
        swept = label if labels.count(label) == 1 else f"{label}, no. {number}"
        yield Entrant(
            f"{name}({swept})",
            f"{title} ({swept})",
            variant.method,
            method,
            [values],
            None,
            mask,
            **start,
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


def identify(scenario: Scenario) -> dict[str, Any]:
    """A scenario's settings, with its trace's poses in place of the file's name."""
    if scenario.trace is None:
        return scenario.model_dump()
    from mocobench.tracks.simulated.traces import scenario_trace  # Spares other runs numpy.

    return scenario.model_dump() | {"trace": scenario_trace(scenario).tolist()}
