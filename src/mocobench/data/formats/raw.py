"""Raw k-space in fastMRI's HDF5 layout, which M4Raw shares."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

import h5py
import numpy as np

from mocobench.data.formats.ismrmrd_header import read_header
from mocobench.data.formats.kspace_checks import checked
from mocobench.data.formats.volume import NotAScan, Volume, check_size
from mocobench.data.naming import M4RAW_NAME, contrast_in
from mocobench.data.settings import PhaseAxis
from mocobench.errors import UserError

M4RAW_FIELD_OF_VIEW = 240.0
USUAL_STEP = 5.0
T = TypeVar("T")


class RawVolume(Volume):
    shape: tuple[int, int]
    """(readout, phase) as stored, with any oversampling."""
    recon_shape: tuple[int, int]
    """The part of the image that the scanner would show."""
    upside_down: bool
    """fastMRI's axial images have the back of the head in their first row."""

    def __init__(self, path: Path, phase_axis: PhaseAxis | None = None) -> None:
        self._file = h5py.File(path, "r", locking=False)
        self.transposed = phase_axis == "vertical"
        try:
            self._read_header(path)
        except BaseException:
            self.close()
            raise

    def read(self, indices: Sequence[int]) -> Iterator[np.ndarray]:
        for index in indices:
            kspace = self._kspace[index].astype(np.complex64, copy=False)
            kspace = kspace.reshape(-1, *kspace.shape[-2:])
            yield np.ascontiguousarray(kspace.mT) if self.transposed else kspace

    def read_all(self) -> Iterator[np.ndarray]:
        return checked(super().read_all(), self.shape[0] / self.recon_shape[0])

    def close(self) -> None:
        self._file.close()

    def _read_header(self, path: Path) -> None:
        if "kspace" not in self._file:
            raise NotAScan("It has no 'kspace' array, which fastMRI-style files hold.")
        self._kspace = self._file["kspace"]
        if self._kspace.dtype.kind != "c" or self._kspace.ndim not in (3, 4):
            raise UserError(
                f"Its k-space is {self._kspace.dtype} {self._kspace.shape}. Store it as complex "
                "(slice, coil, readout, phase) or (slice, readout, phase)."
            )
        self.slices, *coils, rows, columns = self._kspace.shape
        self.shape = self._in_order(rows, columns)
        check_size(self.slices, self.shape, max(coils, default=1), oversampling=2)

        recon, spacing = (rows, columns), (1.0, 1.0)
        self.step = USUAL_STEP
        m4raw = M4RAW_NAME.fullmatch(path.name)
        self.upside_down = not m4raw and self._text("acquisition").startswith("AX")
        if m4raw:  # Its header is not valid ISMRMRD, and its geometry never varies.
            spacing = (M4RAW_FIELD_OF_VIEW / rows, M4RAW_FIELD_OF_VIEW / columns)
        elif "ismrmrd_header" in self._file:
            encoding, *_ = read_header(self._file["ismrmrd_header"][()]).encoding or [None]
            x, y, _ = _sizes(encoding, "reconSpace", "matrixSize", (rows, columns, 1))
            recon = (min(int(x), rows), min(int(y), columns))
            x, y, _ = _sizes(encoding, "encodedSpace", "matrixSize", (rows, columns, 1))
            height, width, _ = _sizes(encoding, "encodedSpace", "fieldOfView_mm", (x, y, 1))
            spacing = (height / x, width / y)
            *_, self.step = _sizes(encoding, "reconSpace", "fieldOfView_mm", (1, 1, USUAL_STEP))
        self.recon_shape = self._in_order(*recon)
        self.spacing = self._in_order(*spacing)
        check_size(self.slices, self.recon_shape)
        self.subject = m4raw[1] if m4raw else self._text("patient_id")
        self.contrast = contrast_in(self._text("acquisition"), path.name)

    def _in_order(self, of_rows: T, of_columns: T) -> tuple[T, T]:
        return (of_columns, of_rows) if self.transposed else (of_rows, of_columns)

    def _text(self, attribute: str) -> str:
        value = self._file.attrs.get(attribute, "")
        return value.decode() if isinstance(value, bytes) else str(value)


def _sizes(encoding: Any, space: str, name: str, defaults: Sequence[float]) -> list[float]:
    """The x, y and z of one entry, with the default for each that is absent or zero."""
    entry = getattr(getattr(encoding, space, None), name, None)
    sizes = (getattr(entry, axis, None) for axis in "xyz")
    return [abs(float(size or 0)) or default for size, default in zip(sizes, defaults, strict=True)]
