"""A paired case: a corrupted scan, and the truth about it."""

from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from mocobench.core.motion import Motion
from mocobench.core.scan import Scan
from mocobench.core.store import read_record, write_record

MOTION = "motion_"


@dataclass(frozen=True)
class Case:
    scan: Scan
    reference: Tensor
    """The complex image (readout, phase) of the still head."""
    motion: Motion
    subject: str
    slice_name: str

    @property
    def mask(self) -> Tensor:
        """(phase,): the lines that motion corrupted."""
        return self.motion.mask

    def save(self, path: Path) -> None:
        arrays = {
            "kspace": self.scan.kspace,
            "shots": self.scan.shots,
            "reference": self.reference,
            "mask": self.mask,
        } | {MOTION + name: part for name, part in vars(self.motion).items() if part is not None}
        write_record(
            path,
            {name: array.numpy(force=True) for name, array in arrays.items()}
            | {"spacing": self.scan.spacing, "subject": self.subject, "slice": self.slice_name},
        )

    @classmethod
    def load(cls, path: Path) -> "Case":
        record = read_record(path)
        kspace, shots, reference = (
            torch.from_numpy(record[name]) for name in ("kspace", "shots", "reference")
        )
        motion = {
            name.removeprefix(MOTION): torch.from_numpy(part)
            for name, part in record.items()
            if name.startswith(MOTION)
        }
        scan = Scan(kspace, shots, tuple(record["spacing"]))
        return cls(scan, reference, Motion(**motion), record["subject"], record["slice"])
