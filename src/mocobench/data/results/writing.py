"""Writing a result in the format that its name asks for, and never over the input."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import h5py
import numpy as np

from mocobench.core.files import atomic
from mocobench.data.formats.raw import RawVolume
from mocobench.data.inventory import kind_by_name
from mocobench.data.user_scan import UserScan
from mocobench.errors import UserError


def check_output(scan: UserScan, path: Path) -> None:
    """Refuse a path that `write_reconstruction` would, before the work of correcting is done."""
    if _is_series(scan, path):
        from mocobench.data.results.dicom import check_folder

        check_folder(path, scan.paths)
    elif kind_by_name(path) in ("HDF5", "NIfTI") and not path.is_dir():
        refuse_input(scan, path)
    else:
        raise UserError(
            f"Cannot write {path}. Name a file that ends in .h5, .nii or .nii.gz, or, for DICOM "
            "from DICOM, a folder."
        )


def refuse_input(scan: UserScan, path: Path) -> None:
    if path.exists() and any(map(path.samefile, scan.paths)):
        raise UserError(f"{path} is the input, which is never overwritten. Name another file.")


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(f"Cannot write {path} ({error.strerror}). Name another place.") from None


def write_reconstruction(
    scan: UserScan,
    images: np.ndarray,
    path: Path,
    method: str = "",
    findings: Mapping[str, np.ndarray] | None = None,
) -> None:
    """Write magnitudes (slice, readout, phase) from `method`. Only HDF5 keeps the `findings`."""
    check_output(scan, path)
    magnitudes = np.array([scan.as_shown(*slice_) for slice_ in enumerate(images)], np.float32)
    with writing(path):
        if _is_series(scan, path):
            from mocobench.data.results.dicom import write_series

            write_series(scan.volume, magnitudes, method, path)
            return
        with atomic(path) as scratch:
            if kind_by_name(path) == "NIfTI":
                from mocobench.data.results.nifti import as_nifti

                as_nifti(scan.volume, magnitudes).to_filename(scratch)
            else:
                _write_hdf5(scan, magnitudes, findings or {}, scratch)


def _is_series(scan: UserScan, path: Path) -> bool:
    is_folder = path.is_dir() or not (path.suffix or path.exists())
    return is_folder and scan.volume.format == "DICOM"


def _write_hdf5(
    scan: UserScan, magnitudes: np.ndarray, findings: Mapping[str, np.ndarray], path: Path
) -> None:
    transposed = isinstance(scan.volume, RawVolume) and scan.volume.transposed
    with h5py.File(path, "w") as file:
        file["reconstruction"] = magnitudes.mT if transposed else magnitudes
        for name, values in findings.items():
            file[name] = values.astype(h5py.string_dtype()) if values.dtype.kind == "U" else values
        if scan.order_source:
            file.attrs.update(order_source=scan.order_source, order=scan.order_in_words)
