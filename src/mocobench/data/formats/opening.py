"""Opening a scan with the reader for its kind, so that every fault names the file."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import h5py

from mocobench.data.formats.fastmri import FastMriVolume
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


def open_mask(scan: Volume, path: Path) -> Volume:
    from mocobench.data.formats.nifti import NiftiVolume

    if not isinstance(scan, NiftiVolume):
        raise UserError("Only a NIfTI scan can have a mask. Convert the scan, or leave it out.")
    return scan.with_voxels_of(path)


def open_volume(kind: Kind, paths: Sequence[Path], phase_axis: PhaseAxis | None) -> Volume:
    """Each format's library is slow to import, so only the one that is needed loads."""
    if kind == "DICOM":
        from mocobench.data.formats.dicom import DicomVolume

        return DicomVolume(paths, phase_axis)
    if kind == "NIfTI":
        from mocobench.data.formats.nifti import NiftiVolume

        return NiftiVolume(paths[0], phase_axis)
    if kind == "twix":
        from mocobench.data.formats.twix import TwixVolume

        return TwixVolume(paths[0])
    with h5py.File(paths[0], "r", locking=False) as file:
        if "kspace" in file:
            return FastMriVolume(paths[0], phase_axis)
    from mocobench.data.formats.mrd import MrdVolume

    return MrdVolume(paths[0])
