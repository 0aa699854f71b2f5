"""A method's result as it is kept on disk."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mocobench.core.store import read_record, write_record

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

    def save(self, path: Path) -> None:
        write_record(path, vars(self))

    @classmethod
    def load(cls, path: Path) -> "StoredResult":
        return cls(**read_record(path))
