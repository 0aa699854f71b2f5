"""A user's own scan, at its own size and intensity scale, and the file of its correction."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import overload

import h5py
import nibabel
import numpy as np
import torch
from torch import Tensor

from mocobench.core.files import atomic
from mocobench.core.scan import Scan
from mocobench.data.formats.dicom import series_of
from mocobench.data.formats.image import ImageVolume
from mocobench.data.formats.nifti import NiftiVolume
from mocobench.data.formats.opening import blaming, open_volume
from mocobench.data.formats.raw import RawVolume
from mocobench.data.formats.volume import NotAScan, Volume
from mocobench.data.inventory import Kind, kind_by_name, kind_of, list_folder, some
from mocobench.data.settings import PhaseAxis
from mocobench.errors import UserError
from mocobench.physics.fourier import fft, ifft

# Interpolation leaves a magnitude image a little of its energy below zero, but not this share.
MOST_NEGATIVE = 0.05
NIFTI_GEOMETRY = (
    *("dim", "dim_info", "pixdim", "xyzt_units", "sform_code", "srow_x", "srow_y", "srow_z"),
    *("qform_code", "quatern_b", "quatern_c", "quatern_d", "qoffset_x", "qoffset_y", "qoffset_z"),
)


@dataclass(frozen=True)
class UserScan(Sequence[Scan]):
    """Each slice is read when it is asked for."""

    kind: Kind
    paths: list[Path]
    phase_axis: PhaseAxis | None
    header: Volume
    """Closed: only its geometry is of use."""

    @property
    def magnitude_only(self) -> bool:
        return self.kind != "HDF5"

    @property
    def spacing(self) -> tuple[float, float]:
        return self.header.spacing

    def __len__(self) -> int:
        return self.header.slices

    @overload
    def __getitem__(self, index: int) -> Scan: ...
    @overload
    def __getitem__(self, index: slice) -> list[Scan]: ...
    def __getitem__(self, index: int | slice) -> Scan | list[Scan]:
        if isinstance(chosen := range(len(self))[index], range):
            return [self[number] for number in chosen]
        return Scan.from_kspace(self.kspace(chosen), self.spacing)

    def __repr__(self) -> str:
        return f"<Scans of {self.paths[0]}: {len(self)}>"

    def kspace(self, index: int) -> Tensor:
        """Complex64 (coil, readout, phase). Readout oversampling is gone; no line is altered."""
        if not isinstance(self.header, RawVolume):
            return fft(torch.from_numpy(*self.header.read([index])))[None]
        with blaming(self.paths[0]), open_volume(self.kind, self.paths, self.phase_axis) as volume:
            kspace = torch.from_numpy(*volume.read([index]))
        rows = _middle(kspace.shape[-2], self.header.recon_shape[0])
        return fft(ifft(kspace, (-2,))[:, rows], (-2,))


def read_user_scan(path: Path, phase_axis: PhaseAxis | None = None) -> UserScan:
    """Check an HDF5 file, a NIfTI file, or a DICOM series given by its folder or any one file."""
    kind, paths = _find_files(path)
    with blaming(path), open_volume(kind, paths, phase_axis) as volume:
        _check_values(volume)
        return UserScan(kind, paths, phase_axis, volume)


def check_output(scan: UserScan, path: Path) -> None:
    """Refuse a path that `write_reconstruction` would, before the work of correcting is done."""
    if kind_by_name(path) not in ("HDF5", "NIfTI") or path.is_dir():
        raise UserError(f"Cannot write {path}. Name a file that ends in .h5, .nii or .nii.gz.")
    refuse_input(scan, path)


def refuse_input(scan: UserScan, path: Path) -> None:
    if path.exists() and any(map(path.samefile, scan.paths)):
        raise UserError(f"{path} is the input, which is never overwritten. Name another file.")


def write_reconstruction(
    scan: UserScan, images: np.ndarray, path: Path, actions: Sequence[str] = ()
) -> None:
    """Write magnitudes (slice, readout, phase), in the format that the path's extension names.

    `actions` say what was done to each slice.
    """
    check_output(scan, path)
    magnitudes = images.astype(np.float32)
    if isinstance(scan.header, RawVolume):
        magnitudes = magnitudes[..., _middle(magnitudes.shape[-1], scan.header.recon_shape[1])]
    else:
        # A magnitude says nothing about a voxel below zero, so that stays as it was.
        stored = np.stack(list(scan.header.read(range(len(scan)))))
        magnitudes = np.where(stored < 0, stored, magnitudes)
    try:
        with atomic(path) as scratch:
            if kind_by_name(path) == "NIfTI":
                _as_nifti(scan.header, magnitudes).to_filename(scratch)
            else:
                _write_hdf5(scan.header, magnitudes, actions, scratch)
    except OSError as error:
        raise UserError(f"Cannot write {path} ({error.strerror}). Name another place.") from None


def _check_values(volume: Volume) -> None:
    energy = negative = 0.0
    for values in volume.read_all():
        energy += np.square(np.abs(values), dtype=float).sum()
        if not isinstance(volume, RawVolume):
            negative += np.square(values[values < 0], dtype=float).sum()
    if not energy:
        raise UserError("It holds nothing but zeros. Export it again.")
    if negative > MOST_NEGATIVE * energy:
        raise UserError(
            "Much of it is negative, so it is no magnitude image. Give the scan as it was before "
            "any shift of its intensities."
        )


def _find_files(path: Path) -> tuple[Kind, list[Path]]:
    if path.is_dir():
        kinds = list_folder(path).scans
        series = _series([path / name for name, kind in kinds.items() if kind == "DICOM"])
        if len(series) != 1:
            scans = [str(files[0].relative_to(path)) for files in series.values()] or kinds
            raise UserError(f"{path} is not one DICOM series. Name one file: {some(scans)}.")
        return "DICOM", next(iter(series.values()))
    if not path.exists():
        raise UserError(f"{path} does not exist. Check its path.")
    with blaming(path):
        kind = kind_of(path)
        if kind is None:
            raise UserError("It is not a fastMRI-style HDF5, NIfTI or DICOM file. Convert it.")
        if kind != "DICOM":
            return kind, [path]
        wanted = series_of(path)
    beside = (file for file in sorted(path.parent.glob("[!.]*")) if kind_of(file) == "DICOM")
    return kind, _series(list(beside))[wanted]


def _series(files: list[Path]) -> dict[str, list[Path]]:
    series: dict[str, list[Path]] = {}
    for file in files:
        with blaming(file), suppress(NotAScan):
            series.setdefault(series_of(file), []).append(file)
    return series


def _middle(length: int, kept: int) -> slice:
    """fastMRI's centre crop, so that results line up with its `reconstruction_rss`."""
    start = (length - kept) // 2
    return slice(start, start + kept)


def _write_hdf5(header: Volume, magnitudes: np.ndarray, actions: Sequence[str], path: Path) -> None:
    transposed = isinstance(header, RawVolume) and header.transposed
    with h5py.File(path, "w") as file:
        file["reconstruction"] = magnitudes.mT if transposed else magnitudes
        file["actions"] = np.array(actions, h5py.string_dtype())


def _as_nifti(header: Volume, magnitudes: np.ndarray) -> nibabel.Nifti1Image:
    if isinstance(header, NiftiVolume):
        source = header.image
        voxels = header.as_stored(magnitudes).reshape(source.shape)
        # Text fields and extensions can name the patient, so only the geometry is copied.
        geometry = type(source.header)()
        for field in NIFTI_GEOMETRY:
            geometry[field] = source.header[field]
        return type(source)(voxels, source.affine, geometry, dtype=np.float32)
    if isinstance(header, ImageVolume):
        image = nibabel.Nifti1Image(header.as_stored(magnitudes), header.affine)
    else:
        # Raw files do not say where the slices lie, so this gives voxel sizes and no orientation.
        image = nibabel.Nifti1Image(magnitudes.T, None)
        image.header.set_zooms((*header.spacing[::-1], header.step))
    image.header.set_xyzt_units("mm")
    return image
