"""What `run.json` says about a run. A field that an earlier release did not write has a default."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from mocobench.core.files import read_json, reading
from mocobench.evaluation.settings import Scoring
from mocobench.tracks.simulated.scenario import Scenario


class Record(BaseModel):
    """Ignores fields that it does not know. Paths are relative to the output folder."""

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
    cases: Path
    """A folder of `<case>.h5`."""


class ResultsRecord(Record):
    """One method's results in one scenario, and what made them."""

    results: Path
    """A folder of `<case>.h5`."""
    parameters: dict[str, Any]
    model: Path | None


class MethodRecord(Record):
    name: str
    title: str
    method: str
    """The name of its file, which differs from `name` for a variant."""
    bound: bool
    motion_model: list[str] | None = None
    mask: str | None
    select: str | None
    candidates: list[dict[str, Any]]
    defaults: dict[str, Any]
    scenarios: dict[str, ResultsRecord]

    def chosen(self, scenario: str) -> dict[str, Any]:
        """The parameters that were not at their defaults."""
        parameters = self.scenarios[scenario].parameters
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

    def show(self, value: float, sign: str = "") -> str:
        digits = ".2f" if self.percent or self.unit else "#.3g"
        return f"{value * self.scale:{sign}{digits}}"


class RunRecord(Record):
    settings: SettingsRecord
    data: DataRecord
    cases: list[str]
    scenarios: list[ScenarioRecord]
    methods: list[MethodRecord]
    detector: MethodRecord | None
    metrics: list[MetricRecord]
    date: str
    commit: str | None
    hardware: str
    versions: dict[str, str]

    @classmethod
    def load(cls, path: Path) -> "RunRecord":
        with reading(path):
            try:
                return cls.model_validate(read_json(path))
            except ValidationError as error:
                problem = error.errors()[0]
                field = ".".join(map(str, problem["loc"]))
                raise ValueError(f"{field}: {problem['msg']}") from None

    @property
    def methods_and_detector(self) -> list[MethodRecord]:
        return [*self.methods, self.detector] if self.detector else self.methods
