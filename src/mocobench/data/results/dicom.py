"""A result as a derived DICOM series: the source's patient and study, and one file a slice."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from copy import deepcopy
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pydicom
from pydicom import uid
from pydicom.errors import InvalidDicomError

from mocobench.data.formats.dicom import DicomVolume
from mocobench.data.formats.dicom_frames import Frame, texts
from mocobench.data.formats.volume import Volume
from mocobench.errors import UserError

DERIVATION = "Motion correction by mocobench, for research only"
# Added to the source's series number, so that viewers list the two apart.
SERIES_OFFSET = 1000
# What describes the source's own pixels, frames or making.
_STALE = (
    *("NumberOfFrames", "SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence"),
    *("DimensionOrganizationSequence", "DimensionOrganizationType", "DimensionIndexSequence"),
    *("ConcatenationUID", "InConcatenationNumber", "ConcatenationFrameOffsetNumber", "FrameType"),
    *("SmallestImagePixelValue", "LargestImagePixelValue", "PixelPaddingValue"),
    *("SmallestPixelValueInSeries", "LargestPixelValueInSeries", "IconImageSequence"),
    *("ExtendedOffsetTable", "ExtendedOffsetTableLengths", "ModalityLUTSequence"),
    *("InstanceCreatorUID", "DerivationCodeSequence", "DigitalSignaturesSequence"),
)


def check_folder(folder: Path, inputs: Sequence[Path]) -> None:
    """A folder is replaced whole, so it may hold nothing but an earlier result."""
    if any(folder.resolve() in (path.parent.resolve(), *path.resolve().parents) for path in inputs):
        raise UserError(f"{folder} holds the input, which is never overwritten. Name a new folder.")
    if folder.exists() and not all(map(_is_result, folder.iterdir())):
        raise UserError(f"{folder} holds files other than an earlier result. Name a new folder.")


def write_series(volume: Volume, magnitudes: np.ndarray, method: str, folder: Path) -> None:
    """From (slice, readout, phase)."""
    assert isinstance(volume, DicomVolume)
    images = volume.inverted_if_stored_so(volume.as_stored(magnitudes)).T
    source, now = volume.frames[0].header, datetime.now()
    series = {
        "SOPClassUID": uid.MRImageStorage,
        "SeriesInstanceUID": uid.generate_uid(),
        "SeriesNumber": (int(source.get("SeriesNumber") or 0) + SERIES_OFFSET) % 2**31,
        "SeriesDescription": f"{str(source.get('SeriesDescription') or '')[:54]} corrected".strip(),
        "DerivationDescription": f"{DERIVATION}: {method.encode('ascii', 'replace').decode()}",
    }
    for event in ("Series", "Content", "InstanceCreation"):
        series |= {f"{event}Date": f"{now:%Y%m%d}", f"{event}Time": f"{now:%H%M%S}"}
    with _replacing(folder.resolve()) as scratch:
        for number, (frame, image) in enumerate(zip(volume.frames, images, strict=True), 1):
            file = _derived_from(frame)
            _set(file, **series, InstanceNumber=number)
            _store(file, image)
            file.save_as(scratch / f"{number:04d}.dcm", enforce_file_format=True)


def _is_result(path: Path) -> bool:
    with suppress(OSError, InvalidDicomError):
        header = pydicom.dcmread(path, stop_before_pixels=True)
        return str(header.get("DerivationDescription")).startswith(DERIVATION)
    return False


@contextmanager
def _replacing(folder: Path) -> Iterator[Path]:
    """Give a scratch folder that becomes `folder` only once it is whole."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".partial-", dir=folder.parent) as scratch:
        new, old = Path(scratch, "new"), Path(scratch, "old")
        new.mkdir()
        yield new
        try:
            if folder.exists():
                folder.rename(old)
            new.rename(folder)
        finally:
            if old.exists() and not folder.exists():
                old.rename(folder)


def _derived_from(frame: Frame) -> pydicom.Dataset:
    source, file = frame.header, pydicom.Dataset()
    for element in source:
        if not (element.is_private or element.keyword in _STALE):
            file.add(deepcopy(element))
    file.remove_private_tags()
    reference = pydicom.Dataset()
    reference.ReferencedSOPClassUID = source.get("SOPClassUID")
    reference.ReferencedSOPInstanceUID = source.get("SOPInstanceUID")
    if "NumberOfFrames" in source:
        reference.ReferencedFrameNumber = frame.number + 1
    image_type = ["DERIVED", "SECONDARY", *(texts(source, "ImageType")[2:] or ["OTHER"])]
    _set(file, ImageType=image_type, SourceImageSequence=[reference])
    # A single-frame image requires these, which an enhanced file lacks or words otherwise.
    echo_time = source.get("EffectiveEchoTime")
    file.setdefault("EchoTime", None if echo_time is None else f"{echo_time:.6g}")
    required = {"ScanningSequence": "RM", "SequenceVariant": "NONE", "ScanOptions": None}
    for keyword, value in required.items():
        file.setdefault(keyword, value)
    if file.get("InPlanePhaseEncodingDirection") == "COLUMN":
        file.InPlanePhaseEncodingDirection = "COL"
    return file


def _set(file: pydicom.Dataset, **values: object) -> None:
    """Replace whole elements, whose types an anonymiser may have changed."""
    for keyword, value in values.items():
        file.add_new(keyword, pydicom.datadict.dictionary_VR(keyword), value)


def _store(file: pydicom.Dataset, image: np.ndarray) -> None:
    """Uncompressed and on the source's scale, under a new instance UID."""
    slope, intercept = (
        float(file.get("RescaleSlope") or 1),
        float(file.get("RescaleIntercept") or 0),
    )
    limits = np.iinfo(np.int16 if file.PixelRepresentation else np.uint16)
    stored = np.rint((image - intercept) / slope).clip(limits.min, limits.max)
    file.set_pixel_data(stored.astype(limits.dtype, "C"), file.PhotometricInterpretation, 16)
