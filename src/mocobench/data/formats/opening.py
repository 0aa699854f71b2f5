"""Opening a scan with the reader for its kind, so that every fault names the file."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from mocobench.data.formats.dicom import DicomVolume
from mocobench.data.formats.nifti import NiftiVolume
from mocobench.data.formats.raw import RawVolume
from mocobench.data.formats.volume import Volume
from mocobench.data.inventory import Kind
from mocobench.data.settings import PhaseAxis
from mocobench.errors import UserError


@contextmanager
def blaming(name: object) -> Iterator[None]:
    """Put a scan's name on whatever goes wrong while it is read."""
    try:
        yield
    except UserError as error:
        raise type(error)(f"{name}: {error}") from None
    except Exception as error:  # Each library has its own many ways to fail on a damaged file.
        reason = " ".join(str(error).split())
        raise UserError(
            f"{name}: It is cut short, damaged or unreadable ({reason}). Copy it again."
        ) from None


def open_volume(kind: Kind, paths: Sequence[Path], phase_axis: PhaseAxis | None) -> closing[Volume]:
    if kind == "DICOM":
        return closing(DicomVolume(paths, phase_axis))
    return closing((RawVolume if kind == "HDF5" else NiftiVolume)(paths[0], phase_axis))
