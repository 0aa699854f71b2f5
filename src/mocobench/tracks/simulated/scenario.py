"""The settings that describe one kind of moving scan. `docs/simulation.md` explains each."""

from typing import Any, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from mocobench.schema import Section

TraceFormat = Literal["spm", "fsl", "afni", "fmriprep"]
TraceUnits = Literal["radians", "degrees"]


class Scenario(Section):
    trajectory: Literal["still", "excursions", "steps", "drift", "periodic", "trace"]
    movements: tuple[PositiveInt, PositiveInt] = (2, 4)
    rotation: NonNegativeFloat = 3.0
    translation: NonNegativeFloat = 2.0
    still_share: float = Field(default=0, ge=0, le=1)
    through_plane: bool = False
    trace: str | None = None
    trace_format: TraceFormat | None = None
    trace_units: TraceUnits | None = None
    surrogate: bool = False
    scales: list[PositiveFloat] = Field(default=[1.0], min_length=1)

    order: Literal["linear", "centric", "interleaved"] = "linear"
    shots: PositiveInt = 8
    acceleration: PositiveInt = 1
    coils: int = Field(default=1, ge=1, le=64)

    resampling: Literal["exact", "bilinear", "bicubic"] = "exact"
    reference_pose: Literal["centre", "rest"] = "centre"
    noise: NonNegativeFloat = 0.004
    noise_stage: Literal["after", "before"] = "after"

    training: dict[str, Any] = Field(default={})

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.movements[0] > self.movements[1]:
            raise ValueError("movements must be [fewest, most]")
        if (self.trajectory == "trace") != (self.trace is not None):
            raise ValueError("'trajectory: trace' and 'trace: FILE' go together")
        if self.acceleration > 1 and self.coils == 1:
            raise ValueError("undersampling needs more than one coil; set coils")
        return self

    def for_training(self) -> "Scenario":
        """The scenario that networks scored on this one learn from."""
        # Every case plays the same trace, so a network must not be shown that very motion.
        unseen = {"surrogate": self.trace is not None}
        return Scenario(**self.model_dump(exclude={"training"}) | unseen | self.training)
