"""DICOM series, of single-frame or enhanced multi-frame files."""

from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from threading import Lock

import numpy as np
import pydicom
from pydicom import pixels

from mocobench.data.formats.dicom_frames import Frame, descriptions, frames_in
from mocobench.data.formats.geometry import normal_of, ras_affine
from mocobench.data.formats.image import ImageVolume
from mocobench.data.formats.volume import NotAScan
from mocobench.data.naming import contrast_in
from mocobench.data.settings import PhaseAxis
from mocobench.errors import UserError

_CONVERT = "Convert it to NIfTI, as dcm2niix does."
# A file's elements are parsed on first use, and its frames share them.
_DECODING = Lock()


class DicomVolume(ImageVolume):
    """Slices are numbered by their position, from the lowest of an axial series."""

    format = "DICOM"

    def __init__(self, paths: Sequence[Path], phase_axis: PhaseAxis | None = None) -> None:
        self.frames = [frame for path in paths for frame in frames_in(path)]
        first = self.frames[0].header
        height, width = map(float, first.get("PixelSpacing") or (1, 1))
        thickness = float(first.get("SliceThickness") or first.get("SpacingBetweenSlices") or 1)
        # Anonymisers can strip a multi-frame file of its geometry, but not of its order.
        self.is_placed = "ImagePositionPatient" in first
        if not self.is_placed and len(paths) > 1:
            raise NotAScan("Its files do not say where their slices lie. Name a multi-frame one.")
        if self.is_placed:
            self.frames, axes, positions = _by_position(self.frames)
        else:
            axes, positions = np.eye(3)[:2], np.zeros((1, 3))
        gaps = len(positions) - 1
        step = (positions[-1] - positions[0]) / gaps if gaps else normal_of(axes) * thickness
        super().__init__(
            (first.Columns, first.Rows, len(self.frames)),
            ras_affine(axes.T * (width, height), step, positions[0]),
            phase_axis,
            {"ROW": 0, "COL": 1, "COLUMN": 1}.get(first.get("InPlanePhaseEncodingDirection", "")),
            slice_axis=2,
        )
        self.subject, self.patient_name, self.birth_date = (
            str(first.get(tag) or "") for tag in ("PatientID", "PatientName", "PatientBirthDate")
        )
        self.contrast = contrast_in(*descriptions(first), paths[0].parent.name)
        self._is_inverted = first.PhotometricInterpretation == "MONOCHROME1"
        self._open = lru_cache(1)(pydicom.dcmread)

    def read_stored(self, indices: Sequence[int]) -> Iterator[np.ndarray]:
        return map(self.inverted_if_stored_so, self._decode(indices))

    def inverted_if_stored_so(self, values: np.ndarray) -> np.ndarray:
        return self._black - values if self._is_inverted else values

    @cached_property
    def _black(self) -> float:
        """The background of an inverted series, which seldom uses the whole range of its bits."""
        return max(float(values.max()) for values in self._decode(range(self.slices)))

    def _decode(self, indices: Sequence[int]) -> Iterator[np.ndarray]:
        for index in indices:
            path, number, header = self.frames[index]
            with _DECODING:
                file = self._open(path)
                try:
                    values = pixels.pixel_array(file, index=number)
                except RuntimeError:
                    syntax = file.file_meta.TransferSyntaxUID.name
                    reason = f"{path.name} cannot be decoded ({syntax}). {_CONVERT}"
                    raise UserError(reason) from None
                except AttributeError, ValueError:
                    raise UserError(f"{path.name} is cut short. Copy it again.") from None
            yield pixels.apply_modality_lut(values, header).T[:, :, None]


def _by_position(frames: list[Frame]) -> tuple[list[Frame], np.ndarray, np.ndarray]:
    """The frames in order, where their rows and columns lead (2, 3), and their corners."""
    headers = [frame.header for frame in frames]
    cosines = np.array([header.ImageOrientationPatient for header in headers], float)
    sizes = {(header.Rows, header.Columns) for header in headers}
    if np.ptp(cosines, axis=0).max() > 0.01 or len(sizes) > 1:
        raise NotAScan("Its slices differ in direction or size, as a localiser's do.")
    axes = cosines[0].reshape(2, 3)
    positions = np.array([header.ImagePositionPatient for header in headers], float)
    heights = positions @ normal_of(axes)
    order = np.argsort(heights)
    gaps = np.diff(heights[order])
    if (gaps < 0.01).any():
        raise NotAScan(
            f"It has several images at one position, such as echoes or time points. {_CONVERT}"
        )
    if len(gaps) and gaps.max() > 1.5 * gaps.min():
        raise UserError("Its slices are unevenly spaced, so files are missing. Copy it again.")
    return [frames[index] for index in order], axes, positions[order]
