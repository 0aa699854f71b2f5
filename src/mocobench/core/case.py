"""A paired case: a corrupted scan, and the truth about it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from mocobench.core.files import reading
from mocobench.core.motion import Motion
from mocobench.core.scan import Scan
from mocobench.core.store import read_record, write_record
from mocobench.seeds import digest

MOTION = "motion_"


@dataclass(frozen=True)
class Case:
    scan: Scan
    reference: Tensor
    """The image (readout, *grid) of the still head. It is complex where its phase is known."""
    motion: Motion | None
    """None where the true motion is unknown, as in a real pair."""
    subject: str
    slice_name: str
    identity: str = ""
    """A digest of what the case was made from, alike on every machine. Its track gives it."""
    labels: Mapping[str, Tensor] = field(default_factory=dict)
    """Maps on the reference's pixels, by name, such as its lesions. No method sees them."""
    withheld_shots: Tensor | None = None
    """(*grid): the true `Scan.shots`, where the scan does not tell them. No method sees them."""
    withheld_echoes: Tensor | None = None
    """(*grid): likewise the true `Scan.echoes`."""
    fold: int = 0
    """Under `folds`, the one whose networks have not seen its subject."""
    given_mask: Tensor | None = None
    """(*grid): in a training pair, the mask that `correct` would get for the scan. Not stored."""

    def __post_init__(self) -> None:
        if not self.identity:
            object.__setattr__(self, "identity", self._fingerprint())

    @property
    def mask(self) -> Tensor | None:
        """(*grid): the lines that motion corrupted, if that is known."""
        return None if self.motion is None else self.motion.mask

    def save(self, path: Path) -> None:
        scan, motion = self.scan, {} if self.motion is None else vars(self.motion)
        fields = {
            "kspace": scan.kspace,
            "shots": scan.shots,
            "spacing": scan.spacing,
            "echoes": scan.echoes,
            "order_known": scan.order_known,
            "withheld_shots": self.withheld_shots,
            "withheld_echoes": self.withheld_echoes,
            "reference": self.reference,
            "mask": self.mask,
            "subject": self.subject,
            "slice": self.slice_name,
            "identity": self.identity,
            "fold": self.fold,
            **{MOTION + name: part for name, part in motion.items()},
            **_pack("companions", scan.companions),
            **_pack("labels", self.labels),
        }
        write_record(
            path,
            {
                name: value.numpy(force=True) if isinstance(value, Tensor) else value
                for name, value in fields.items()
                if value is not None
            },
        )

    @classmethod
    def load(cls, path: Path) -> Case:
        record: dict[str, Any] = {
            name: torch.from_numpy(value) if isinstance(value, np.ndarray) else value
            for name, value in read_record(path).items()
        }
        motion = {
            name.removeprefix(MOTION): part
            for name, part in record.items()
            if name.startswith(MOTION)
        }
        with reading(path):
            scan = Scan(
                record["kspace"],
                record["shots"],
                record["spacing"],
                record.get("echoes"),
                record.get("order_known", True),
                _unpack("companions", record),
            )
            return cls(
                scan,
                record["reference"],
                Motion(**motion) if motion else None,
                record["subject"],
                record["slice"],
                record.get("identity", ""),
                _unpack("labels", record),
                record.get("withheld_shots"),
                record.get("withheld_echoes"),
                record.get("fold", 0),
            )

    def _fingerprint(self) -> str:
        """For a case whose source is not on record: figures too coarse for rounding to change."""
        scan = self.scan
        parts = [scan.kspace, self.reference, *([self.motion.states()] if self.motion else [])]
        levels = [f"{part.abs().double().mean():.3e}" for part in parts]
        spacing = [f"{step:.3e}" for step in scan.spacing]
        return digest(self.slice_name, len(scan.kspace), spacing, scan.shots.tolist(), levels)


def _pack(kind: str, images: Mapping[str, Tensor]) -> dict[str, Any]:
    """Datasets are numbered, since HDF5 would take a name with a slash for a path."""
    return {kind: list(images)} | {f"{kind}_{n}": x for n, x in enumerate(images.values())}


def _unpack(kind: str, record: Mapping[str, Any]) -> dict[str, Tensor]:
    return {name: record[f"{kind}_{n}"] for n, name in enumerate(record.get(kind, []))}
