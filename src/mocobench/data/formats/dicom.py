"""DICOM series with one slice per file."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import pydicom
from pydicom import pixels, uid

from mocobench.data.anatomy import SERIES, check_series, not_anatomy
from mocobench.data.formats.image import ImageVolume
from mocobench.data.formats.volume import NotAScan
from mocobench.data.naming import contrast_in
from mocobench.data.settings import PhaseAxis
from mocobench.errors import UserError

_CONVERT = "Convert it to NIfTI, as dcm2niix does."
_MR_IMAGES = (uid.MRImageStorage, uid.EnhancedMRImageStorage)
# GE says only in this private tag whether an image is a magnitude.
_GE_COMPONENT = 0x0043102F
_LPS_TO_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])

# Anonymisers leave values that break the standard's rules but do no harm here.
pydicom.config.settings.reading_validation_mode = pydicom.config.IGNORE


def series_of(path: Path) -> str:
    """What the files of one series share. A magnitude and its phase are two series."""
    header = pydicom.dcmread(path, stop_before_pixels=True)
    if header.file_meta.MediaStorageSOPClassUID not in _MR_IMAGES:
        raise NotAScan("It is not an MR image.")
    try:
        _check_sort(header)
    except NotAScan as error:
        return f"{header.SeriesInstanceUID} {error}"
    return str(header.SeriesInstanceUID)


class DicomVolume(ImageVolume):
    """Slices are numbered by their position, from the lowest of an axial series."""

    def __init__(self, paths: Sequence[Path], phase_axis: PhaseAxis | None = None) -> None:
        headers = [pydicom.dcmread(path, stop_before_pixels=True) for path in paths]
        first = headers[0]
        _check_sort(first)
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
            raise NotAScan(
                f"It has several images at one position, such as echoes or time points. {_CONVERT}"
            )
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
        self.subject, self.patient_name, self.birth_date = (
            str(first.get(tag) or "") for tag in ("PatientID", "PatientName", "PatientBirthDate")
        )
        self.contrast = contrast_in(*_descriptions(first), paths[0].parent.name)
        self._is_inverted = first.PhotometricInterpretation == "MONOCHROME1"

    def read_stored(self, indices: Sequence[int]) -> Iterator[np.ndarray]:
        for values in self._decode(indices):
            yield self._black - values if self._is_inverted else values

    @cached_property
    def _black(self) -> float:
        """The background of an inverted series, which seldom uses the whole range of its bits."""
        return max(float(values.max()) for values in self._decode(range(self.slices)))

    def _decode(self, indices: Sequence[int]) -> Iterator[np.ndarray]:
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


def _check_sort(header: pydicom.Dataset) -> None:
    """Refuse all but a single anatomical magnitude image."""
    image_type = _values(header, "ImageType") + _values(header, "ComplexImageComponent")
    if str(header.get("Manufacturer")).upper().startswith("GE") and _GE_COMPONENT in header:
        component = header[_GE_COMPONENT].value
        component = component[0] if isinstance(component, bytes) else component
        image_type.append({1: "PHASE", 2: "REAL", 3: "IMAGINARY"}.get(component, ""))
    check_series(image_type, next(filter(None, _descriptions(header)), ""))
    if "EP" in _values(header, "ScanningSequence") or header.get("DiffusionBValue"):
        raise not_anatomy(SERIES)
    if not header.get("PhotometricInterpretation", "MONOCHROME").startswith("MONOCHROME"):
        raise not_anatomy("a picture in colour")
    if header.file_meta.MediaStorageSOPClassUID == uid.EnhancedMRImageStorage:
        raise NotAScan(f"It is a multi-frame file. {_CONVERT}")


def _values(header: pydicom.Dataset, tag: str) -> list[str]:
    value = header.get(tag) or []
    return [text.strip().upper() for text in ([value] if isinstance(value, str) else value)]


def _descriptions(header: pydicom.Dataset) -> list[str]:
    return [str(header.get(tag) or "") for tag in ("SeriesDescription", "ProtocolName")]
