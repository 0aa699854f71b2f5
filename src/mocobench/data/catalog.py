"""The checked scans of a run, with their splits: all that is needed to prepare any slice."""

from collections import defaultdict
from dataclasses import asdict, dataclass, field, replace
from functools import cache
from pathlib import Path

from mocobench.core.files import read_json, reading, write_json
from mocobench.data.inventory import Kind
from mocobench.data.settings import SPLITS, DataSettings, Split
from mocobench.data.splits import Division, in_turns, shuffled
from mocobench.errors import UserError
from mocobench.seeds import digest


@dataclass(frozen=True)
class Entry:
    """One scan. The names of its files can identify a patient."""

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
    still: str = ""
    """If it holds real motion, the name of the same person's still scan."""
    to_still: list[list[float]] | None = None
    """The affine map from its voxels to that scan's."""
    rating: float | None = None

    def slice_name(self, number: int) -> str:
        return f"{self.name}-{number:03d}"


def scan_of(slice_name: str) -> str:
    return slice_name.rpartition("-")[0]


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
    division: Division = field(default_factory=Division)
    folds: list[dict[str, Split]] = field(default_factory=list)
    """Each subject's split in each fold. The entries then say `test` if any fold does."""
    marks: dict[str, list[str]] = field(default_factory=dict)
    """By subject, digests of all that would show the same person in another catalog."""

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

    def people_in(self, *splits: str) -> set[str]:
        """Digests that follow from their scans alone, and so may be passed on."""
        entries = [entry for entry in self.entries if entry.split in splits]
        return {name for entry in entries for name in (entry.subject, digest(entry.checksum))}

    def marks_of(self, *splits: str) -> set[str]:
        people = self.people_in(*splits)
        return people.union(*(self.marks.get(name, ()) for name in people))

    def for_fold(self, fold: int) -> Catalog:
        if not self.folds:
            return self
        entries = [replace(entry, split=self.folds[fold][entry.subject]) for entry in self.entries]
        return replace(self, entries=entries, folds=[])

    def locate(self, case: str, fold: int = 0) -> tuple[Catalog, str, int]:
        """The catalog, split and index of a named case. The folds take turns in validation."""
        split, number = case.split("-")
        if split == "validation" and self.folds:
            return self.for_fold(self.fold_of(case)), split, int(number) // len(self.folds)
        return self if split == "test" else self.for_fold(fold), split, int(number)

    def fold_of(self, case: str, subject: str = "") -> int:
        """The fold whose networks correct a named case."""
        split, number = case.split("-")
        if split == "validation" and self.folds:
            return int(number) % len(self.folds)
        testing = (n for n, splits in enumerate(self.folds) if splits[subject] == split == "test")
        return next(testing, 0)

    def available(self, split: str, moving: bool = False) -> int | None:
        """How many distinct slices a split has, or None for the endless phantom."""
        if self.settings.synthetic:
            return None
        return sum(len(entry.slices) for entry in self._of(split, moving))

    def count(self, split: str, wanted: int, moving: bool = False) -> int:
        """How many cases a split gets. All scenarios have as many, and no real pair comes twice."""
        if split == "validation" and self.folds:
            each = (self.for_fold(fold).count(split, wanted) for fold in range(len(self.folds)))
            return len(self.folds) * min(each)
        if split == "test" and self.division.tests_all:
            wanted = max(wanted, self.subjects[split] or 0)
        if moving or (split != "train" and self.division.pairs):
            wanted = min(wanted, self.available(split, moving=True) or 0)
        if not wanted or self.available(split) == 0:
            raise UserError(
                f"{self.folder or 'The phantom'} has no {'real pair' if not wanted else 'scan'} "
                f"for {split}. Add people, or change dataset.split or the manifest's splits."
            )
        return wanted

    def _of(self, split: str, moving: bool) -> list[Entry]:
        return [e for e in self.entries if e.split == split and bool(e.still) == moving]

    def order(self, split: str, moving: bool = False) -> list[tuple[Entry, int]]:
        """Every (scan, slice) of a split, going round the subjects, then round their scans."""
        entries = {entry.name: entry for entry in self._of(split, moving)}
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
            fields["division"] = Division(**fields.get("division", {}))
            return cls(**fields)


@cache
def load_moved(path: Path, folder: str | None) -> Catalog:
    """A catalog whose scans now lie in `folder`, which may have been renamed since."""
    catalog = Catalog.load(path)
    return replace(catalog, folder=Path(folder)) if folder else catalog
