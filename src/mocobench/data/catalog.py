"""The checked scans of a run, with their splits: all that is needed to prepare any slice."""

from collections import defaultdict
from dataclasses import asdict, dataclass
from pathlib import Path

from mocobench.core.files import read_json, reading, write_json
from mocobench.data.inventory import Kind
from mocobench.data.settings import SPLITS, DataSettings, Split
from mocobench.data.splits import in_turns, shuffled


@dataclass(frozen=True)
class Entry:
    """One scan. Only the names of its files can identify a patient."""

    name: str
    subject: str
    contrast: str
    split: Split
    kind: Kind
    files: list[str]
    """Relative to the catalog's folder. A DICOM series has several."""
    slices: list[int]
    checksum: str
    lesion_mask: str = ""
    """Its file, relative to the catalog's folder."""
    mask_checksum: str = ""
    """So that slices are prepared again when the mask is edited."""


@dataclass(frozen=True)
class Catalog:
    settings: DataSettings
    seed: int
    description: str
    """What the data is, for under every table."""
    notes: list[str]
    """What was left out or assumed. They name files, so they are for the console alone."""
    folder: Path | None
    entries: list[Entry]

    @property
    def subjects(self) -> dict[str, int | None]:
        """How many people each split has, or None for the endless phantom."""
        if self.settings.synthetic:
            return dict.fromkeys(SPLITS)
        return {
            split: len({entry.subject for entry in self.entries if entry.split == split})
            for split in SPLITS
        }

    @property
    def checksums(self) -> dict[str, str]:
        return {entry.name: entry.checksum for entry in self.entries}

    def available(self, split: str) -> int | None:
        """How many distinct slices a split has, or None for the endless phantom."""
        if self.settings.synthetic:
            return None
        return sum(len(entry.slices) for entry in self.entries if entry.split == split)

    def order(self, split: str) -> list[tuple[Entry, int]]:
        """Every (scan, slice) of a split, going round the subjects, then round their scans."""
        entries = {entry.name: entry for entry in self.entries if entry.split == split}
        queues = defaultdict(list)
        for name in shuffled(entries, self.seed):
            entry = entries[name]
            slices = shuffled(entry.slices, self.seed, name)
            queues[entry.subject].append([(entry, number) for number in slices])
        return in_turns(in_turns(queues[subject]) for subject in shuffled(queues, self.seed))

    def save(self, path: Path) -> None:
        write_json(path, asdict(self) | {"settings": self.settings.model_dump(mode="json")})

    @classmethod
    def load(cls, path: Path) -> Catalog:
        fields = read_json(path)
        with reading(path):
            fields["settings"] = DataSettings(**fields["settings"])
            fields["folder"] = fields["folder"] and Path(fields["folder"])
            fields["entries"] = [Entry(**entry) for entry in fields["entries"]]
            return cls(**fields)
