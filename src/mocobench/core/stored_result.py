"""A method's result as it is kept on disk."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mocobench.core.store import read_record, write_record

if TYPE_CHECKING:  # Reading results needs no torch.
    from mocobench.core.scan import Result

# Motion fields are kept, and scored, at every fourth pixel.
FIELD_STRIDE = 4


@dataclass(frozen=True)
class StoredResult:
    """The parts of a `Result`, with the image's magnitude. A skipped case has only a reason."""

    image: np.ndarray | None = None
    poses: np.ndarray | None = None
    mask: np.ndarray | None = None
    fields: np.ndarray | None = None
    groups: np.ndarray | None = None
    backend: str = ""
    device: str = ""
    seconds: float | None = None
    peak_memory_mb: float | None = None
    training_seconds: float | None = None
    skipped: str | None = None
    shots: np.ndarray | None = None
    commit: str = ""
    """Of the code that made it."""
    hardware: str = ""
    """What it ran on."""

    @classmethod
    def of(cls, result: Result, **facts: Any) -> StoredResult:
        """`facts` are the fields that a `Result` does not have, such as `seconds`."""
        sampled = (slice(None),) * 2 + (slice(None, None, FIELD_STRIDE),) * result.image.ndim
        parts = {
            "image": result.image.abs().float(),
            "poses": None if result.poses is None else result.poses.float(),
            "mask": None if result.mask is None else result.mask.bool(),
            "fields": None if result.fields is None else result.fields[sampled],
            "groups": result.groups,
            "shots": None if result.shots is None else result.shots.long(),
        }
        facts |= {name: x.numpy(force=True) for name, x in parts.items() if x is not None}
        return cls(backend=result.backend, **facts)

    def save(self, path: Path) -> None:
        write_record(path, vars(self))

    @classmethod
    def load(cls, path: Path) -> StoredResult:
        return cls(**read_record(path))
