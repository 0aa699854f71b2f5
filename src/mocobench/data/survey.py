"""Reading every scan of a folder once, to find all its faults before any long job."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from tqdm import tqdm

from mocobench.core.facts import content
from mocobench.core.journal import JOURNAL, sha256
from mocobench.data.anatomy import check_path
from mocobench.data.formats.dicom_frames import series_of
from mocobench.data.formats.opening import blaming, open_mask, open_volume
from mocobench.data.formats.volume import NotAScan, Volume
from mocobench.data.inventory import (
    DRAFT_NAME,
    KINDS_IN_WORDS,
    MANIFEST_NAME,
    Kind,
    list_folder,
    some,
)
from mocobench.data.manifest import COLUMNS, Row, comparable, read_manifest
from mocobench.data.pair_names import RATINGS, pairs_by_name
from mocobench.data.settings import DataSettings
from mocobench.data.slice_choice import WrongRow, choose_slices
from mocobench.data.sources import GHOSTED
from mocobench.errors import UserError


class Patient(NamedTuple):
    """As a header gives them. Only digests of them reach the catalog."""

    id: str
    name: str
    birth_date: str


@dataclass
class Found:
    """An anatomical scan."""

    kind: Kind
    format: str
    files: list[str]
    row: Row
    patient: Patient
    contrast: str
    checksum: str = ""
    slices: list[int] = field(default_factory=list)
    """Those to use. For the paper's choice, the test slice and then the training slice."""
    copies: list[str] = field(default_factory=list)
    """The labels of its exact copies."""
    lesion_mask: str = ""
    mask_checksum: str = ""
    still: Found | None = None
    """The still scan of the same person, if this one holds real motion."""
    rating: float | None = None

    @property
    def label(self) -> str:
        """Its file, or the first file of its series."""
        return self.files[0]

    @property
    def file_name(self) -> str:
        return PurePosixPath(self.label).name


@dataclass
class Survey:
    folder: Path
    settings: DataSettings
    with_pairs: bool = False
    scans: list[Found] = field(default_factory=list)
    """Those that are fit to be ground truth, and `with_pairs` those with real motion."""
    unwanted: list[Found] = field(default_factory=list)
    """Those that only the settings leave out."""
    faults: list[str] = field(default_factory=list)
    left_out: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """Files by the reason why they are not used."""
    masks: dict[str, str] = field(default_factory=dict)
    """The file behind each mask that the manifest names."""
    references: dict[str, list[str]] = field(default_factory=dict)
    """The files behind each reference that the manifest names."""
    still_files: dict[str, list[str]] = field(default_factory=dict)
    """By the label of each scan that holds real motion. It may have none."""

    @property
    def notes(self) -> list[str]:
        return [f"Left out {some(names)}: {reason}" for reason, names in self.left_out.items()]

    @contextmanager
    def _checking(self, name: str, kind: Kind) -> Iterator[None]:
        """An export holds all that the scanner made, so no DICOM series stops the run."""
        try:
            with blaming(name):
                yield
        except UserError as error:
            is_stray = isinstance(error, NotAScan) or kind == "DICOM"
            if is_stray and not isinstance(error, WrongRow):
                self.left_out[str(error).removeprefix(f"{name}: ")].append(name)
            else:
                self.faults.append(str(error))

    def run(self, manifest: Path | None) -> None:
        listing = list_folder(self.folder)
        for name in listing.others:
            if name.lower() not in (MANIFEST_NAME, DRAFT_NAME, RATINGS):
                self.left_out[f"It is not a scan in {KINDS_IN_WORDS} format."].append(name)
        kinds = listing.scans
        rows = self._match_rows(manifest, kinds) if manifest else {}
        kinds = {name: kind for name, kind in kinds.items() if name not in self.masks.values()}
        groups = self._group(kinds, rows)
        _refuse_mixed_kinds(self.folder, {files[0]: kinds[files[0]] for files in groups})
        self._find_moving(groups, rows)
        first_with: dict[str, Found] = {}
        for files in tqdm(groups, "Checking scans", unit="scan", delay=2):
            kind = kinds[files[0]]
            with self._checking(files[0] if len(files) == 1 else f"the series of {files[0]}", kind):
                scan = self._check(kind, files, _row_of(files, rows))
                if (first := first_with.setdefault(scan.checksum, scan)) is not scan:
                    first.copies.append(scan.label)
                    raise NotAScan(f"It is a copy of {first.label}.")
                self.scans.append(scan)
        self.refuse_faults()
        if not self.scans:
            raise UserError("\n".join([f"No scan in {self.folder} can be used.", *self.notes]))

    def refuse_faults(self) -> None:
        if self.faults:
            raise UserError(
                f"Some scans in {self.folder} cannot be used. Mend these, or move them away:\n"
                + "\n".join(f"- {fault}" for fault in self.faults)
            )

    def _find_moving(self, groups: list[list[str]], rows: dict[str, Row]) -> None:
        for moving, still in pairs_by_name(files[0] for files in groups).items():
            self.still_files[moving] = [still] if still else []
        for files in groups:
            named = self.references.get(_row_of(files, rows).reference)
            if named is not None and set(named) != set(files):  # A still scan may name itself.
                self.still_files[files[0]] = named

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

        def files_of(name: str) -> list[str]:
            return [name] if name in kinds else named.get(name.casefold(), [])

        for row in (row for row in listed if row.lesion_mask):
            if [kinds[name] for name in files_of(row.lesion_mask)] == ["NIfTI"]:
                (self.masks[row.lesion_mask],) = files_of(row.lesion_mask)
            else:
                self.faults.append(
                    f"{manifest.name}, line {row.line}: {row.lesion_mask} is no NIfTI file here. "
                    "Give the mask's path within the folder."
                )
        for row in listed:
            files = files_of(row.file)
            where = f"{manifest.name}, line {row.line}: {row.file}"
            if not files:
                self.faults.append(f"{where} is no scan here. Give its path within the folder.")
            elif earlier := next((rows[name] for name in files if name in rows), None):
                self.faults.append(f"{where} is also on line {earlier.line}. Keep one row.")
            rows |= dict.fromkeys(files, row)
        for row in (row for row in listed if row.reference):
            self.references[row.reference] = files = files_of(row.reference)
            if not files:
                self.faults.append(
                    f"{manifest.name}, line {row.line}: {row.reference} is no scan here. Give the "
                    "reference's path within the folder."
                )
            implied = Row(row.reference, row.subject, row.split, (), row.contrast, row.line)
            rows = dict.fromkeys(files, implied) | rows
        return rows

    def _group(self, kinds: dict[str, Kind], rows: dict[str, Row]) -> list[list[str]]:
        """The files of each scan that is wanted."""
        any_dicom = not rows or any(kinds[name] == "DICOM" for name in rows)
        series = defaultdict(list)
        for name, kind in kinds.items():
            with self._checking(name, kind):
                key = series_of(self.folder / name) if kind == "DICOM" and any_dicom else name
                series[key].append(name)
        groups = []
        for files in series.values():
            row, kind = _row_of(files, rows), kinds[files[0]]
            with self._checking(files[0], kind):
                if rows and not row.file:
                    raise NotAScan("The manifest does not list it.")
                # A row for the file itself vouches for it, but a row for its folder does not.
                if not any(_names_file(row, name) for name in files):
                    check_path(files[0])
                groups.append(files)
        return groups

    def _check(self, kind: Kind, files: list[str], row: Row) -> Found:
        paths = [self.folder / name for name in files]
        volume = open_volume(kind, paths, self.settings.phase_axis)
        patient = Patient(volume.subject, volume.patient_name, volume.birth_date)
        scan = Found(kind, volume.format, files, row, patient, row.contrast or volume.contrast)
        is_still = scan.label not in self.still_files
        if reason := self._why_unwanted(scan.contrast, volume.shape, is_still):
            self.unwanted.append(scan)
            raise NotAScan(reason)
        scan.checksum, scan.lesion_mask = _checksum(paths), self.masks.get(row.lesion_mask, "")
        if scan.lesion_mask:
            self._check_mask(volume, scan.lesion_mask)
            scan.mask_checksum = _checksum([self.folder / scan.lesion_mask])
        if scan.checksum in GHOSTED:
            raise NotAScan("This open-ms volume has real motion ghosts, so it is no reference.")
        # This reads every slice, so a catalog that was cut short must not do it again.
        settings = self.settings.model_dump(exclude={"folder", "manifest", "split", "matrix"})
        scan.slices, has_air = JOURNAL.recall(
            (own_code(), scan.checksum, settings, row.slices, is_still),
            lambda: choose_slices(volume, self.settings, row.slices, is_still),
        )
        if has_air:
            self.left_out["They hold only air."].append(f"slices of {scan.label}")
        return scan

    def _check_mask(self, scan: Volume, name: str) -> None:
        try:
            with blaming(f"its mask {name}"):
                for _ in open_mask(scan, self.folder / name).read_all():
                    pass
        except UserError as error:
            raise WrongRow(error) from None

    def _why_unwanted(self, contrast: str, shape: tuple[int, int], is_still: bool) -> str | None:
        if not (is_still or self.with_pairs):
            return "It holds real motion, so it is no ground truth. preset=real scores it."
        wanted, width = self.settings.contrasts, self.settings.min_width
        if wanted and contrast not in wanted:
            return f"Its contrast is {contrast}, and `contrasts` is {some(wanted)}."
        return f"It is narrower than `min_width`, {width}." if min(shape) < (width or 0) else None


@cache
def own_code() -> str:
    return content(Path(__file__).parent)


def _row_of(files: list[str], rows: dict[str, Row]) -> Row:
    return next((rows[name] for name in files if name in rows), Row())


def _names_file(row: Row, name: str) -> bool:
    return f"/{row.file}".casefold().endswith(f"/{comparable(name)}".casefold())


def _checksum(paths: list[Path]) -> str:
    """A file's SHA-256, or for a series the SHA-256 of its files' sorted ones."""
    sums = [JOURNAL.about(path, sha256) for path in paths]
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
