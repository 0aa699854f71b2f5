"""Reading every scan of a folder once, to find all its faults before any long job."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

import numpy as np
from tqdm import tqdm

from mocobench.data.formats.dicom import series_of
from mocobench.data.formats.opening import blaming, open_volume
from mocobench.data.formats.raw import RawVolume, measured_lines
from mocobench.data.formats.volume import NotAScan, Volume
from mocobench.data.inventory import MANIFEST_NAME, Kind, list_folder, some
from mocobench.data.manifest import COLUMNS, Row, comparable, read_manifest
from mocobench.data.naming import is_derived
from mocobench.data.settings import DataSettings
from mocobench.data.sources import GHOSTED
from mocobench.errors import UserError


@dataclass(frozen=True)
class Found:
    """A scan that is fit to be ground truth."""

    label: str
    """Its file, or the first file of its series."""
    kind: Kind
    files: list[str]
    row: Row
    subject: str
    contrast: str
    slices: list[int]
    """Those to use. For the paper's choice, the test slice and then the training slice."""
    checksum: str


@dataclass
class Survey:
    folder: Path
    settings: DataSettings
    scans: list[Found] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    left_out: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """Files by the reason why they are not used."""

    @property
    def notes(self) -> list[str]:
        return [f"Left out {some(names)}: {reason}" for reason, names in self.left_out.items()]

    @contextmanager
    def _checking(self, name: str) -> Iterator[None]:
        try:
            with blaming(name):
                yield
        except NotAScan as error:
            self.left_out[str(error).removeprefix(f"{name}: ")].append(name)
        except UserError as error:
            self.faults.append(str(error))

    def run(self, manifest: Path | None) -> None:
        listing = list_folder(self.folder)
        for name in listing.others:
            if name.lower() != MANIFEST_NAME:
                self.left_out["It is not an HDF5, NIfTI or DICOM file."].append(name)
        kinds = listing.scans
        rows = self._match_rows(manifest, kinds) if manifest else {}
        groups = self._group(kinds, rows)
        _refuse_mixed_kinds(self.folder, {files[0]: kinds[files[0]] for files in groups})
        first_with: dict[str, str] = {}
        for files in tqdm(groups, "Checking scans", unit="scan", delay=2):
            with self._checking(files[0] if len(files) == 1 else f"The series of {files[0]}"):
                row = next((rows[name] for name in files if name in rows), Row())
                scan = self._check(kinds[files[0]], files, row)
                if first_with.setdefault(scan.checksum, scan.label) != scan.label:
                    raise NotAScan(f"It is a copy of {first_with[scan.checksum]}.")
                self.scans.append(scan)
        if self.faults:
            raise UserError(
                f"Some scans in {self.folder} cannot be used. Mend these, or move them away:\n"
                + "\n".join(f"- {fault}" for fault in self.faults)
            )
        if not self.scans:
            raise UserError("\n".join([f"No scan in {self.folder} can be used.", *self.notes]))

    def _match_rows(self, manifest: Path, kinds: dict[str, Kind]) -> dict[str, Row]:
        """The row of each file. A row names a file, or a folder of them."""
        named = defaultdict(list)
        for name in kinds:
            path = PurePosixPath(comparable(name))
            for part in (path, *path.parents):
                for spelling in (part, comparable(str(self.folder / part))):
                    named[str(spelling).casefold()].append(name)
        rows: dict[str, Row] = {}
        listed, other_columns = read_manifest(manifest)
        for column in other_columns:
            self.left_out[f"A manifest's columns are {some(COLUMNS)}."].append(f"column '{column}'")
        for row in listed:
            files = named.get(row.file.casefold(), [])
            where = f"{manifest.name}, line {row.line}: {row.file}"
            if not files:
                self.faults.append(f"{where} is no scan here. Give its path within the folder.")
            elif earlier := next((rows[name] for name in files if name in rows), None):
                self.faults.append(f"{where} is also on line {earlier.line}. Keep one row.")
            rows |= dict.fromkeys(files, row)
        return rows

    def _group(self, kinds: dict[str, Kind], rows: dict[str, Row]) -> list[list[str]]:
        """The files of each scan that is wanted."""
        any_dicom = not rows or any(kinds[name] == "DICOM" for name in rows)
        series = defaultdict(list)
        for name, kind in kinds.items():
            with self._checking(name):
                key = series_of(self.folder / name) if kind == "DICOM" and any_dicom else name
                series[key].append(name)
        groups = []
        for files in series.values():
            if rows and not any(name in rows for name in files):
                self.left_out["The manifest does not list it."].append(files[0])
            elif not rows and is_derived(files[0]):
                self.left_out["It is named like a mask or a derived image."].append(files[0])
            else:
                groups.append(files)
        return groups

    def _check(self, kind: Kind, files: list[str], row: Row) -> Found:
        paths = [self.folder / name for name in files]
        wanted = self.settings.contrasts
        with open_volume(kind, paths, self.settings.phase_axis) as volume:
            contrast = row.contrast or volume.contrast
            if wanted and contrast not in wanted:
                raise NotAScan(f"Its contrast is {contrast}, and `contrasts` is {some(wanted)}.")
            if min(volume.shape) < (self.settings.min_width or 0):
                raise NotAScan(f"It is narrower than `min_width`, {self.settings.min_width}.")
            checksum = _checksum(paths)
            if checksum in GHOSTED:
                raise NotAScan("This open-ms volume has real motion ghosts, so it is no reference.")
            slices = list(row.slices) or choose_slices(volume, self.settings)
            _check_values(volume, slices)
            return Found(files[0], kind, files, row, volume.subject, contrast, slices, checksum)


def choose_slices(volume: Volume, settings: DataSettings) -> list[int]:
    last = volume.slices - 1
    if settings.slice_choice == "paper":
        return [0, min(1, last)]
    low, high = (round(fraction * last) for fraction in settings.height)
    span = high - low + 1
    count = min(settings.slices_per_scan or span, span)
    heights = [low + int((step + 0.5) * span / count) for step in range(count)]
    return sorted(last - height if volume.descending else height for height in heights)


def _check_values(volume: Volume, chosen: list[int]) -> None:
    if max(chosen) >= volume.slices:
        raise UserError(
            f"The manifest asks for slice {max(chosen)}, but its slices are 0 to "
            f"{volume.slices - 1}. Mend that row."
        )
    for index, values in enumerate(volume.read_all()):
        if index not in chosen:
            continue
        raw = isinstance(volume, RawVolume)
        if not (values.any() if raw else values.max() > 0):
            raise UserError(f"Slice {index} is blank. Choose others, by `height` or a manifest.")
        if raw and np.diff(np.flatnonzero(measured_lines(values))).max(initial=1) > 1:
            raise UserError(
                "It is undersampled, like fastMRI's test files, so it cannot be ground truth. "
                "Use fully sampled files, such as multicoil_train or multicoil_val."
            )


def _checksum(paths: list[Path]) -> str:
    """A file's SHA-256, or for a series the SHA-256 of its files' sorted ones."""
    sums = []
    for path in paths:
        with path.open("rb") as file:
            sums.append(hashlib.file_digest(file, "sha256").hexdigest())
    return sums[0] if len(sums) == 1 else hashlib.sha256("".join(sorted(sums)).encode()).hexdigest()


def _refuse_mixed_kinds(folder: Path, kinds: dict[str, Kind]) -> None:
    names = defaultdict(list)
    for name, kind in kinds.items():
        names[kind].append(name)
    if len(names) > 1:
        found = "; ".join(f"{kind} ({some(files, 3)})" for kind, files in names.items())
        raise UserError(
            f"{folder} mixes kinds of scan: {found}. Give a folder of one kind, or list the "
            "files of one kind in a manifest.csv."
        )
