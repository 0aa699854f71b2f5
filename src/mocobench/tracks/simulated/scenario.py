"""The settings that describe one kind of moving scan. `docs/simulation.md` explains each."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    WrapValidator,
    model_validator,
)

from mocobench.schema import Section

TraceFormat = Literal["spm", "fsl", "afni", "fmriprep"]
TraceUnits = Literal["radians", "degrees"]
# What a run records in place of a trace's path, which can name a person.
OWN_TRACE = "a file"


def span[Number: (int, float)](setting: Number | tuple[Number, Number]) -> tuple[Number, Number]:
    """The least and the most of a setting that is a number or a range."""
    return setting if isinstance(setting, tuple) else (setting, setting)


def _number_or_range(number: str) -> WrapValidator:
    """One remedy, in place of a complaint for each form that the value is not."""

    def check(value: Any, validate: Callable[[Any], Any]) -> Any:
        remedy = ValueError(f"give {number}, or [least, most] to draw one for each case")
        try:
            setting = validate(value)
        except ValidationError:
            raise remedy from None
        if isinstance(setting, tuple) and setting[0] > setting[1]:
            raise remedy
        return setting

    return WrapValidator(check)


Share = Annotated[float, Field(ge=0, le=1)]
Counts = Annotated[
    PositiveInt | tuple[PositiveInt, PositiveInt], _number_or_range("a whole number from 1")
]
Shares = Annotated[Share | tuple[Share, Share], _number_or_range("a share from 0 to 1")]


class Scenario(Section):
    trajectory: Literal["still", "excursions", "steps", "drift", "periodic", "trace", "real"]
    movements: tuple[PositiveInt, PositiveInt] = (2, 4)
    rotation: NonNegativeFloat = 3.0
    translation: NonNegativeFloat = 2.0
    rest_error: tuple[NonNegativeFloat, NonNegativeFloat] = (0, 0)
    still_share: Share = 0
    within_shot: bool = False
    through_plane: bool = False
    trace: str | None = None
    trace_format: TraceFormat | None = None
    trace_units: TraceUnits | None = None
    surrogate: bool = False
    scales: list[PositiveFloat] = Field(default=[1.0], min_length=1)

    order: Literal["linear", "centric", "interleaved"] = "linear"
    shots: Counts = 8
    order_known: bool = True
    acceleration: PositiveInt = 1
    coils: int = Field(default=1, ge=1, le=64)

    echo_train_ms: float = Field(default=0, ge=0, le=500)
    centre_echo: Shares | None = None
    shot_phase: NonNegativeFloat = 0
    rough_phase: NonNegativeFloat = 0

    resampling: Literal["exact", "bilinear", "bicubic"] = "exact"
    reference_pose: Literal["centre", "rest"] = "centre"
    noise: NonNegativeFloat = 0.004
    noise_stage: Literal["after", "before"] = "after"
    noise_correlation: float = Field(default=0, ge=0, lt=1)
    noise_spread: float = Field(default=1, ge=1)

    training: dict[str, Any] = Field(default={})

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.movements[0] > self.movements[1]:
            raise ValueError("movements must be [fewest, most]")
        if (self.trajectory == "trace") != (self.trace is not None):
            raise ValueError("'trajectory: trace' and 'trace: FILE' go together")
        if self.acceleration > 1 and self.coils == 1:
            raise ValueError("undersampling needs more than one coil; set coils")
        if any(self.rest_error) and self.trajectory != "excursions":
            raise ValueError("rest_error needs 'trajectory: excursions'; set that, or leave it out")
        of_trains = {
            "echo_train_ms": self.echo_train_ms > 0,
            "centre_echo": self.centre_echo is not None,
            "within_shot": self.within_shot,
        }
        if self.order != "interleaved" and (keys := [k for k, on in of_trains.items() if on]):
            raise ValueError(
                f"only 'order: interleaved' has echo trains; set it, or drop {' and '.join(keys)}"
            )
        if self.has_coupled_noise and self.noise_stage == "before":
            raise ValueError(
                "noise_correlation and noise_spread act on the coils; set 'noise_stage: after'"
            )
        return self

    @property
    def has_coupled_noise(self) -> bool:
        """Whether the coils' noise is correlated or unequal."""
        return self.coils > 1 and (self.noise_correlation > 0 or self.noise_spread > 1)

    @property
    def is_real(self) -> bool:
        """Whether its cases are real pairs, to which no other setting applies."""
        return self.trajectory == "real"

    def changed(self, changes: Mapping[str, Any]) -> Scenario:
        return Scenario(**self.model_dump(exclude={"training"}) | dict(changes))

    def at_rest(self) -> Scenario:
        """The same sequence, of a head that lies still."""
        moving = ("trace", "rest_error", "within_shot", "through_plane", "shot_phase")
        return Scenario(**self.model_dump(exclude={"training", *moving}) | {"trajectory": "still"})

    def for_training(self) -> Scenario:
        """The scenario that networks scored on this one learn from."""
        # Every case plays the same trace, so a network must not be shown that very motion.
        unseen = {"surrogate": self.trace is not None}
        return self.changed(unseen | self.training)
