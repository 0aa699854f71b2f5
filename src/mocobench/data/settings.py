"""Which scans a run uses, and how they become slices."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, PositiveInt, field_validator

from mocobench.data.naming import contrast_name
from mocobench.schema import Section

Split = Literal["train", "validation", "test"]
SPLITS: tuple[Split, ...] = ("train", "validation", "test")
PhaseAxis = Literal["horizontal", "vertical"]
Fraction = Annotated[float, Field(ge=0, le=1)]
Share = Annotated[float, Field(ge=0)]


class DataSettings(Section):
    source: Literal["phantom", "open-ms", "m4raw", "ixi", "folder"] = "phantom"
    """`folder` has no scans of its own: the user must give some."""
    folder: Path | None = None
    """The user's scans, in place of any source."""
    manifest: Path | None = None
    """A CSV file that names subjects, splits and slices. By default, the folder's manifest.csv."""
    matrix: PositiveInt = Field(320, le=512)
    """Its lower limit comes from the metrics, so the plan of a run checks that."""
    contrasts: list[str] | None = Field(None, min_length=1)
    slice_choice: Literal["height", "paper"] = "height"
    """`paper` takes one slice per scan: the first for testing, and otherwise the second."""
    height: tuple[Fraction, Fraction] = (0.45, 0.70)
    """The part of each volume that slices come from, counted from its bottom."""
    slices_per_scan: int | None = Field(None, ge=1)
    """At most this many, evenly spread over the height range. By default, all."""
    crop: int | None = Field(None, ge=32)
    """Keep at most this many central pixels a side of raw data. By default, the whole head."""
    min_width: PositiveInt | None = None
    """Leave out scans whose stored matrix has a shorter side than this."""
    coil_combination: Literal["adaptive", "paper"] = "adaptive"
    phase_axis: PhaseAxis | None = None
    """The phase-encode direction in the upright image. By default the file's, else horizontal."""
    split: tuple[Share, Share, Share] = (4, 1, 1)
    """The shares of subjects for training, validation and testing."""
    slab_mm: float = Field(0, ge=0, le=50)
    """Half the thickness of the slab that is kept around each slice for through-plane motion."""

    @property
    def synthetic(self) -> bool:
        return self.source == "phantom" and self.folder is None

    @field_validator("folder", "manifest")
    @classmethod
    def _expand_home(cls, path: Path | None) -> Path | None:
        return path and path.expanduser()

    @field_validator("contrasts")
    @classmethod
    def _spell_alike(cls, names: list[str] | None) -> list[str] | None:
        return names and list(dict.fromkeys(map(contrast_name, names)))

    @field_validator("height")
    @classmethod
    def _ascends(cls, height: tuple[float, float]) -> tuple[float, float]:
        if height[0] > height[1]:
            raise ValueError("give the lower height first")
        return height

    @field_validator("split")
    @classmethod
    def _leaves_a_test_set(cls, shares: tuple[float, float, float]) -> tuple[float, float, float]:
        if shares[2] == 0:
            raise ValueError("the last share, for testing, must be above 0")
        return shares
