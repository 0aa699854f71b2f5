"""What `run.json` says about a run. A field that an earlier release did not write has a default."""

import math
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from mocobench.core.files import read_json, reading
from mocobench.evaluation.settings import Scoring
from mocobench.tracks.simulated.scenario import Scenario

# After a trained method's name, for its second row in a run with real motion.
ON_REAL_PAIRS = "(real)"


def _stays_inside(path: Path) -> Path:
    if path.is_absolute() or ".." in path.parts:
        raise ValueError("it leads out of the run's folder")
    return path


Place = Annotated[Path, AfterValidator(_stays_inside)]
"""Within the output folder. A run may come from anyone, and must not point to other files."""


class Record(BaseModel):
    """Ignores fields that it does not know."""

    model_config = ConfigDict(extra="ignore", frozen=True)


class OpenRecord(Record):
    """Keeps settings that it does not know, since the report and `compare` show them all."""

    model_config = ConfigDict(extra="allow")


class MotionRecord(Scenario):
    model_config = ConfigDict(extra="allow")

    def as_settings(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude={"training"})


class ScoringRecord(Scoring):
    model_config = ConfigDict(extra="allow")


class DatasetRecord(OpenRecord):
    matrix: int


class SettingsRecord(OpenRecord):
    preset: str
    seed: int
    n_train: int
    dataset: DatasetRecord
    split: str
    scoring: ScoringRecord
    compare_with_paper: bool
    note: str


class DataRecord(Record):
    description: str
    subjects: dict[str, int | None]
    checksums: dict[str, str]

    @property
    def is_phantom(self) -> bool:
        """Only the phantom, which has no end of subjects, gives no count of them."""
        return self.subjects["train"] is None


class ScenarioRecord(Record):
    name: str
    family: str
    settings: MotionRecord
    training: MotionRecord | None = None
    cases: Place
    """A folder of `<case>.h5`."""


class CurvesRecord(Record):
    """Of one fit. A value that is not finite, or was not measured, is None."""

    steps: list[int]
    training: list[list[float | None]]
    """At each of those, every optimiser's mean loss since the one before."""
    validation: list[float | None]
    kept: int
    """The step whose weights were kept."""


class FoldRecord(Record):
    parameters: dict[str, Any]
    model: Place | None
    curves: list[CurvesRecord] = []


class ResultsRecord(FoldRecord):
    """One method's results in one scenario, and what made those of the first fold."""

    results: Place
    """A folder of `<case>.h5`."""
    later_folds: list[FoldRecord] = []
    training: MotionRecord | None = None
    """The motion that it learnt from, if that is not the scenario's usual one."""
    cases: Place | None = None
    """The scenario's cases with companion images, if it took any."""

    @property
    def folds(self) -> list[FoldRecord]:
        return [self, *self.later_folds]

    def of_fold(self, fold: int) -> FoldRecord:
        """A merged table can hold rows that were made without folds."""
        return self.folds[fold] if self.later_folds else self


class MethodRecord(Record):
    name: str
    title: str
    method: str
    """The name of its file, which differs from `name` for a variant."""
    bound: bool
    imported: bool = False
    control: bool = False
    undertrained: bool = False
    pretrained: bool = False
    """Whether its training started from a file of weights."""
    lender: DataRecord | None = None
    """The data of the run that it borrowed its network from."""
    learns_from: str = "pairs"
    companions: list[str] = []
    motion_model: list[str] | None = None
    mask: str | None
    select: str | None
    candidates: list[dict[str, Any]]
    defaults: dict[str, Any]
    scenarios: dict[str, ResultsRecord]

    def chosen(self, scenario: str, fold: int = 0) -> dict[str, Any]:
        """The parameters that were not at their defaults."""
        parameters = self.scenarios[scenario].of_fold(fold).parameters
        return {key: value for key, value in parameters.items() if value != self.defaults[key]}


class MetricRecord(Record):
    name: str
    title: str
    summary: str
    unit: str
    percent: bool
    in_table: bool
    higher_is_better: bool

    @property
    def heading(self) -> str:
        unit = "%" if self.percent else self.unit
        return f"{self.title} ({unit})" if unit else self.title

    @property
    def scale(self) -> int:
        return 100 if self.percent else 1

    @property
    def sign(self) -> int:
        return 1 if self.higher_is_better else -1

    def show(self, value: float, sign: str = "") -> str:
        if math.isnan(value):
            return "–"
        digits = ".2f" if self.percent or self.unit else "#.3g"
        return f"{value * self.scale:{sign}{digits}}"


class PartRecord(Record):
    """One of the runs that a table was merged from."""

    number: int
    rows: list[str]
    date: str
    commit: str | None
    settings: dict[str, str]
    """Those that shaped its rows, and differ from the first run's."""
    note: str


class RunRecord(Record):
    settings: SettingsRecord
    data: DataRecord
    training_data: DataRecord | None = None
    """Where it is not `data`."""
    catalog: Place | None = None
    training_catalog: Place | None = None
    folds: int = 1
    cases: list[Annotated[str, Field(pattern=r"^[\w-]+$")]]
    scenarios: list[ScenarioRecord]
    methods: list[MethodRecord]
    detector: MethodRecord | None
    metrics: list[MetricRecord]
    date: str
    commit: str | None
    hardware: str
    versions: dict[str, str]
    parts: list[PartRecord] = []

    @classmethod
    def load(cls, path: Path) -> RunRecord:
        with reading(path):
            try:
                return cls.model_validate(read_json(path))
            except ValidationError as error:
                problem = error.errors()[0]
                field = ".".join(map(str, problem["loc"]))
                raise ValueError(f"{field}: {problem['msg']}") from None

    def trained_on(self, method: MethodRecord) -> DataRecord:
        return method.lender or self.training_data or self.data

    @property
    def methods_and_detector(self) -> list[MethodRecord]:
        return [*self.methods, self.detector] if self.detector else self.methods
