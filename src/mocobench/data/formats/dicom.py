"""DICOM series with one slice per file."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pydicom
from pydicom import pixels, uid

from mocobench.data.formats.image import ImageVolume
from mocobench.data.formats.volume import NotAScan
from mocobench.data.naming import contrast_in
from mocobench.data.settings import PhaseAxis
from mocobench.errors import UserError

_CONVERT = "Convert it to NIfTI, as dcm2niix does."
_LPS_TO_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])

# Anonymisers leave values that break the standard's rules but do no harm here.
pydicom.config.settings.reading_validation_mode = pydicom.config.IGNORE


def series_of(path: Path) -> str:
    """The identifier of the series that a file belongs to."""
    header = pydicom.dcmread(path, stop_before_pixels=True)
    sort = header.file_meta.MediaStorageSOPClassUID
    if sort == uid.EnhancedMRImageStorage:
        raise UserError(f"It is a multi-frame file. {_CONVERT}")
    if sort != uid.MRImageStorage:
        raise NotAScan("It is not an MR image.")
    return str(header.SeriesInstanceUID)


class DicomVolume(ImageVolume):
    """Slices are numbered by their position, from the lowest of an axial series."""

    def __init__(self, paths: Sequence[Path], phase_axis: PhaseAxis | None = None) -> None:
        headers = [pydicom.dcmread(path, stop_before_pixels=True) for path in paths]
        first = headers[0]
        cosines = np.array([header.ImageOrientationPatient for header in headers], float)
        sizes = {(header.Rows, header.Columns) for header in headers}
        if np.ptp(cosines, axis=0).max() > 0.01 or len(sizes) > 1:
            raise NotAScan("Its slices differ in direction or size, as a localiser's do.")
        along_row, along_column = cosines[0].reshape(2, 3)
        normal = np.cross(along_row, along_column)
        normal *= np.sign(normal[np.abs(normal).argmax()])
        positions = np.array([header.ImagePositionPatient for header in headers], float)
        order = np.argsort(positions @ normal)
        self._paths = [paths[index] for index in order]
        positions = positions[order]

        gaps = np.diff(positions @ normal)
        if (gaps < 0.01).any():
            raise UserError(f"It has several images at one position, such as echoes. {_CONVERT}")
        if len(gaps) and gaps.max() > 1.5 * gaps.min():
            raise UserError("Its slices are unevenly spaced, so files are missing. Copy it again.")
        thickness = float(first.get("SliceThickness") or 1)
        step = (positions[-1] - positions[0]) / len(gaps) if len(gaps) else normal * thickness
        height, width = map(float, first.PixelSpacing)
        affine = np.eye(4)
        affine[:3] = np.column_stack([along_row * width, along_column * height, step, positions[0]])
        super().__init__(
            (first.Columns, first.Rows, len(paths)),
            _LPS_TO_RAS @ affine,
            phase_axis,
            {"ROW": 0, "COL": 1}.get(first.get("InPlanePhaseEncodingDirection", "")),
            slice_axis=2,
        )
        self.subject = str(first.get("PatientID") or first.get("PatientName") or "")
        labels = (str(first.get(tag, "")) for tag in ("SeriesDescription", "ProtocolName"))
        self.contrast = contrast_in(*labels, paths[0].parent.name)

    def read_stored(self, indices: Sequence[int]) -> Iterator[np.ndarray]:
        for index in indices:
            path = self._paths[index]
            file = pydicom.dcmread(path)
            try:
                values = pixels.apply_modality_lut(file.pixel_array, file)
            except RuntimeError:
                syntax = file.file_meta.TransferSyntaxUID.name
                raise UserError(f"{path.name} cannot be decoded ({syntax}). {_CONVERT}") from None
            except (AttributeError, ValueError):
                raise UserError(f"{path.name} is cut short. Copy it again.") from None
            yield values.T[:, :, None]
