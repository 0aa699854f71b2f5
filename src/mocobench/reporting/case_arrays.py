"""What pictures show of a stored case. Loading a `Case` would make the report import torch."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mocobench.core.store import read_record


@dataclass(frozen=True)
class CaseArrays:
    reference: np.ndarray
    """Magnitudes."""
    kspace: np.ndarray
    shots: np.ndarray
    """When each line truly came: its shot, plus the share of the train before it. -1 for never."""
    mask: np.ndarray | None
    """None, as are the poses, where the true motion is unknown."""
    poses: np.ndarray | None

    @classmethod
    def load(cls, path: Path) -> CaseArrays:
        record = read_record(path)
        truth = record.get("mask"), record.get("motion_poses")
        shots = record.get("withheld_shots", record["shots"])
        echoes = record.get("withheld_echoes", record.get("echoes", 0 * shots)).clip(0)
        shots = shots + echoes / (echoes.max() + 1)
        return cls(np.abs(record["reference"]), record["kspace"], shots, *truth)
