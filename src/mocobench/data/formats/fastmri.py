"""Raw k-space in fastMRI's HDF5 layout, which M4Raw shares."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import h5py
import numpy as np

from mocobench.data.formats.ismrmrd_header import echo_train_in, read_header, sizes_in
from mocobench.data.formats.raw import USUAL_STEP, RawVolume
from mocobench.data.formats.volume import check_size
from mocobench.data.naming import M4RAW_NAME, contrast_in
from mocobench.data.settings import PhaseAxis
from mocobench.errors import UserError

M4RAW_FIELD_OF_VIEW = 240.0


class FastMriVolume(RawVolume):
    format = "fastMRI-style"

    def __init__(self, path: Path, phase_axis: PhaseAxis | None = None) -> None:
        self._path = path
        self.transposed = phase_axis == "vertical"
        with h5py.File(path, "r", locking=False) as file:
            self._read_header(file)

    def read(self, indices: Sequence[int]) -> Iterator[np.ndarray]:
        for index in indices:
            with h5py.File(self._path, "r", locking=False) as file:
                kspace = file["kspace"][index].astype(np.complex64, copy=False)
            kspace = kspace.reshape(-1, *kspace.shape[-2:])
            yield np.ascontiguousarray(kspace.mT) if self.transposed else kspace

    def _read_header(self, file: h5py.File) -> None:
        kspace = file["kspace"]
        if kspace.dtype.kind != "c" or kspace.ndim not in (3, 4):
            raise UserError(
                f"Its k-space is {kspace.dtype} {kspace.shape}. Store it as complex "
                "(slice, coil, readout, phase) or (slice, readout, phase)."
            )
        self.slices, *coils, rows, columns = kspace.shape
        self.shape = self._in_order(rows, columns)
        check_size(self.slices, self.shape, max(coils, default=1), oversampling=2)

        recon, spacing = (rows, columns), (1.0, 1.0)
        self.step = USUAL_STEP
        m4raw, acquisition = M4RAW_NAME.fullmatch(self._path.name), _text(file, "acquisition")
        self.upside_down = not m4raw and acquisition.startswith("AX")
        xml = file["ismrmrd_header"][()] if "ismrmrd_header" in file else None
        if m4raw:  # Its header is not valid ISMRMRD, and its geometry never varies.
            spacing = (M4RAW_FIELD_OF_VIEW / rows, M4RAW_FIELD_OF_VIEW / columns)
        elif xml is not None:
            encoding, *_ = read_header(xml).encoding or [None]
            x, y, _ = sizes_in(encoding, "reconSpace", "matrixSize", (rows, columns, 1))
            recon = (min(int(x), rows), min(int(y), columns))
            x, y, _ = sizes_in(encoding, "encodedSpace", "matrixSize", (rows, columns, 1))
            height, width, _ = sizes_in(encoding, "encodedSpace", "fieldOfView_mm", (x, y, 1))
            spacing = (height / x, width / y)
            *_, self.step = sizes_in(encoding, "reconSpace", "fieldOfView_mm", (1, 1, USUAL_STEP))
        self.echo_train = 0 if xml is None else echo_train_in(xml)
        self.recon_shape = self._in_order(*recon)
        self.spacing = self._in_order(*spacing)
        check_size(self.slices, self.recon_shape)
        self.subject = m4raw[1] if m4raw else _text(file, "patient_id")
        self.contrast = contrast_in(acquisition, self._path.name)

    def _in_order[T](self, of_rows: T, of_columns: T) -> tuple[T, T]:
        return (of_columns, of_rows) if self.transposed else (of_rows, of_columns)


def _text(file: h5py.File, attribute: str) -> str:
    value = file.attrs.get(attribute, "")
    return value.decode() if isinstance(value, bytes) else str(value)
