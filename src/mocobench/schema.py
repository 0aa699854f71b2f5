"""The base of every group of settings."""

from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    """Immutable settings that refuse unknown keys."""

    model_config = ConfigDict(
        validate_default=True, extra="forbid", frozen=True, allow_inf_nan=False
    )
