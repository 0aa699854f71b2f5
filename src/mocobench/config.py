"""A run's settings: the defaults, then the preset, then what the user gives."""

from collections.abc import Mapping
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

import yaml
from pydantic import (
    BeforeValidator,
    Field,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    model_validator,
)

from mocobench.data.settings import DataSettings
from mocobench.errors import UserError, unknown
from mocobench.evaluation.settings import Scoring
from mocobench.plugins.declaration import METHOD_FUNCTIONS
from mocobench.plugins.discovery import users_plugins
from mocobench.project import PROJECT
from mocobench.schema import Section
from mocobench.tracks.simulated.scenario import Scenario

PRESETS = PROJECT / "config"
# Real motion is never scored without these rows, which show what a metric is worth.
CONTROLS = ("corrupted", "blur")


def _split_names(names: Any) -> Any:
    if isinstance(names, str):
        names = [name.strip() for name in names.replace(";", ",").split(",") if name.strip()]
    return list(dict.fromkeys(map(str, names))) if isinstance(names, list) else names


def _qualify(parameters: Any) -> Any:
    """Spell `{train: {steps: 9}}` as `{train.steps: 9}`."""
    if not isinstance(parameters, Mapping):
        return parameters
    flat: dict[str, Any] = {}
    for key, value in parameters.items():
        grouped = key in METHOD_FUNCTIONS and isinstance(value, Mapping)
        flat |= {f"{key}.{name}": value[name] for name in value} if grouped else {key: value}
    return flat


Parameters = Annotated[dict[str, Any], BeforeValidator(_qualify)]
Sweep = Annotated[dict[str, Annotated[list[Any], Field(min_length=1)]], BeforeValidator(_qualify)]
Names = Annotated[list[str], BeforeValidator(_split_names)]
UserPath = Annotated[Path, BeforeValidator(lambda path: Path(str(path)).expanduser())]
MaskSource = Literal["detector", "oracle"]


class Variant(Section):
    """A method under another name, with parameters of its own or a sweep over them."""

    method: str
    title: str | None = None
    parameters: Parameters = Field(default={})
    mask: MaskSource | None = None
    sweep: Sweep = Field(default={})
    select: str | None = None
    training: str | dict[str, Any] | None = None
    """The motion that it learns from: a scenario's name, or changes to the usual one."""
    weights: UserPath | None = None
    """A file that its training starts from."""
    run: UserPath | None = None
    """A finished run, whose network it takes in place of training."""
    row: str | None = None
    """Of that run. By default, the method's name."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.run and (self.weights or self.training is not None):
            raise ValueError(
                "a network from `run` is not trained, so drop `weights` and `training`"
            )
        if self.row and not self.run:
            raise ValueError("`row` names a row of another run, so give `run` too")
        return self


class Resources(Section):
    """How work is cut into jobs, and what they ask for. None of it changes a result."""

    job_seconds: PositiveFloat
    case_seconds: dict[str, PositiveFloat]
    training_minutes: PositiveInt
    memory_mb: PositiveInt
    time_limit: PositiveFloat
    training_time_limit: PositiveFloat
    estimate: bool


class Settings(Section):
    preset: str
    out: UserPath
    seed: int
    data: UserPath | None = None
    train_data: UserPath | None = None
    folds: int | None = Field(default=None, ge=2)
    dataset: DataSettings = DataSettings()
    n_train: PositiveInt
    n_validation: PositiveInt
    n_test: int = Field(ge=1, le=10_000)
    split: Literal["test", "validation"]
    scenarios: Names = Field(min_length=1)
    motion: dict[str, Scenario]
    methods: Names = Field(min_length=1)
    parameters: dict[str, Parameters]
    variants: dict[str, Variant]
    mask: MaskSource
    reuse: PositiveInt
    reuse_in: dict[str, PositiveInt]
    """By scenario, in place of `reuse`."""
    training_threads: PositiveInt
    metrics: Names = Field(min_length=1)
    extra_metrics: Names
    scoring: Scoring
    device: Literal["auto", "cpu", "cuda"]
    resources: Resources
    undertrained: Names
    """Rows, or all rows of a method, that tables mark as such."""
    compare_with_paper: bool
    note: str


def load_settings(given: Mapping[str, Any]) -> Settings:
    preset = str(given.get("preset", "quick"))
    presets = {path.stem: path for path in PRESETS.glob("*.yaml") if path.stem != "defaults"}
    if preset not in presets:
        raise unknown("preset", preset, presets)
    defaults = yaml.safe_load((PRESETS / "defaults.yaml").read_bytes())
    merged = _merge(defaults, yaml.safe_load(presets[preset].read_bytes()))
    for kind in ("methods", "metrics"):
        merged[kind] = merged[kind] + [
            name for name in users_plugins(kind) if name not in merged["extra_metrics"]
        ]
    if isinstance(given.get("variants"), Mapping):
        merged["methods"] += given["variants"]
    merged |= {"preset": preset, "out": f"results/{preset}"}
    try:
        settings = Settings.model_validate(_merge(merged, given))
        for name, scenario in settings.motion.items():
            _check_training(f"motion.{name}.training", name, scenario)
        for (row, variant), name in product(settings.variants.items(), settings.scenarios):
            if isinstance(variant.training, dict) and name in settings.motion:
                where = f"variants.{row}.training"
                _check_training(where, name, settings.motion[name], variant.training)
    except ValidationError as error:
        raise UserError("\n".join(map(_explain, error.errors()))) from None
    for name in settings.reuse_in.keys() - settings.motion.keys():
        raise unknown("scenario under reuse_in", name, settings.motion)
    if settings.data is None:
        return settings
    dataset = settings.dataset.model_copy(update={"folder": settings.data})
    return settings.model_copy(update={"dataset": dataset})


def _check_training(
    where: str, name: str, scenario: Scenario, changes: Mapping[str, Any] | None = None
) -> None:
    try:
        scenario.for_training().changed(changes or {})
    except ValidationError as error:
        problems = (
            _explain({**problem, "loc": ("motion", name, *problem["loc"])})
            for problem in error.errors()
        )
        raise UserError(f"In {where}: {' '.join(problems)}") from None


def _merge(base: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in over.items():
        nested = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        merged[key] = _merge(base[key], value) if nested else value
    return merged


def _explain(problem: Mapping[str, Any]) -> str:
    *parents, key = location = [str(part) for part in problem["loc"]]
    if problem["type"] == "extra_forbidden":
        where = f" under {'.'.join(parents)}" if parents else ""
        return str(unknown(f"key{where}", key, _section_at(parents).model_fields))
    value = "" if isinstance(problem["input"], Mapping) else f" is {problem['input']!r}"
    return f"{'.'.join(location)}{value}: {problem['msg'].removeprefix('Value error, ')}."


def _section_at(location: list[str]) -> type[Section]:
    kind: Any = Settings
    for part in location:
        # A mapping's key is the user's own, so step to the type of its values.
        is_section = isinstance(kind, type) and issubclass(kind, Section)
        kind = kind.model_fields[part].annotation if is_section else get_args(kind)[-1]
    return kind
