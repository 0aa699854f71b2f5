"""What a folder holds, found without reading any scan. It runs whenever a workflow is planned."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from mocobench.core.files import files_in
from mocobench.data.pair_names import RATINGS
from mocobench.data.settings import DataSettings
from mocobench.errors import UserError

Kind = Literal["HDF5", "twix", "NIfTI", "DICOM"]
"""HDF5 is ISMRMRD or fastMRI's layout, which only opening the file tells apart."""
KINDS_IN_WORDS = "ISMRMRD, Siemens twix, fastMRI-style HDF5, NIfTI or DICOM"
_EXTENSIONS: dict[Kind, tuple[str, ...]] = {
    "HDF5": (".h5", ".hdf5"),
    "NIfTI": (".nii", ".nii.gz"),
    "DICOM": (".dcm", ".ima"),
}
# Other programs use these extensions too, so a file must have the mark, at one of these bytes.
_MARKS: dict[Kind, tuple[tuple[str, ...], bytes, tuple[int, ...]]] = {
    "HDF5": ((".mrd", ".ismrmrd"), b"\x89HDF", (0,)),
    "twix": ((".dat",), b"Config\0", (8, 10248)),
    # Scanners export DICOM files under any name, most often with no extension.
    "DICOM": (("",), b"DICM", (128,)),
}
_MARKED_BYTES = 10255
MANIFEST_NAME = "manifest.csv"
DRAFT_NAME = "manifest.draft.csv"


@dataclass(frozen=True)
class Listing:
    """Paths are relative to the folder, sorted, with forward slashes."""

    scans: dict[str, Kind]
    others: list[str]


def check_sources(settings: DataSettings) -> None:
    """Refuse a folder or a manifest that is not there, before any job starts."""
    folder = user_folder(settings)
    find_manifest(settings, folder)
    if folder:
        list_folder(folder)


def telling_files(folder: Path) -> list[str]:
    """The files that a catalog depends on: the scans, their sidecars, and tables."""
    listing = list_folder(folder)
    endings = (".json", MANIFEST_NAME, RATINGS)
    others = (name for name in listing.others if name.lower().endswith(endings))
    return [*listing.scans, *others]


def user_folder(settings: DataSettings) -> Path | None:
    if settings.folder is None and settings.source == "folder":
        raise UserError("This preset has no scans of its own. Name a folder of them: data=FOLDER.")
    return settings.folder and settings.folder.resolve()


def find_manifest(settings: DataSettings, folder: Path | None) -> Path | None:
    if settings.manifest:
        if not settings.manifest.is_file():
            raise UserError(f"The manifest {settings.manifest} does not exist. Check its path.")
        return settings.manifest
    files = folder.glob("*") if folder else ()
    return min((file for file in files if file.name.lower() == MANIFEST_NAME), default=None)


def list_folder(folder: Path) -> Listing:
    """Sort the files of a folder, at any depth, into scans and others."""
    if not folder.is_dir():
        problem = "is a file" if folder.exists() else "does not exist"
        raise UserError(f"{folder} {problem}. Give the folder that holds the scans.")
    try:
        kinds = {path.relative_to(folder).as_posix(): kind_of(path) for path in files_in(folder)}
    except OSError as error:
        raise UserError(f"Cannot read {error.filename}: {error.strerror}. Mend that.") from None
    scans = {name: kind for name, kind in sorted(kinds.items()) if kind}
    others = sorted(kinds.keys() - scans.keys())
    if not scans:
        found = f" It holds only {some(others)}; unpack any archives." if others else ""
        raise UserError(f"{folder} holds no scans.{found} Give a folder of {KINDS_IN_WORDS} files.")
    if dangling := [name for name in scans if not (folder / name).exists()]:
        raise UserError(f"In {folder}, these link to nothing: {some(dangling)}. Fetch the files.")
    return Listing(scans, others)


def kind_by_name(path: Path) -> Kind | None:
    name = path.name.lower()
    return next((kind for kind, endings in _EXTENSIONS.items() if name.endswith(endings)), None)


def kind_of(path: Path) -> Kind | None:
    kind = kind_by_name(path)
    if kind or path.name.upper() == "DICOMDIR" or not path.is_file():
        return kind
    with path.open("rb") as file:
        start = file.read(_MARKED_BYTES)
    for kind, (endings, mark, places) in _MARKS.items():
        if path.name.lower().endswith(endings) and any(start.startswith(mark, at) for at in places):
            return kind
    return None


def some(names: Iterable[str], limit: int = 5) -> str:
    """The first few names, and a count of the rest."""
    names = list(names)
    rest = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + rest
