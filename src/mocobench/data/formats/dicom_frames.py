"""The images in a DICOM file, each with a flat header, whether the file holds one or many."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import pydicom
from pydicom import uid

from mocobench.data.anatomy import SERIES, check_series, not_anatomy
from mocobench.data.formats.volume import NotAScan

_MR_IMAGES = (
    uid.MRImageStorage,
    uid.EnhancedMRImageStorage,
    uid.LegacyConvertedEnhancedMRImageStorage,
)
# The functional groups that hold what a single-frame file has at its top level.
_GROUPS = (
    *("PlanePositionSequence", "PlaneOrientationSequence", "PixelMeasuresSequence"),
    *("PixelValueTransformationSequence", "FrameVOILUTSequence", "MRImageFrameTypeSequence"),
    *("MRFOVGeometrySequence", "MRTimingAndRelatedParametersSequence", "MREchoSequence"),
    *("MRModifierSequence", "MRDiffusionSequence"),
)
# GE says only in this private tag whether an image is a magnitude.
_GE_COMPONENT = 0x0043102F

# Anonymisers leave values that break the standard's rules but do no harm here.
pydicom.config.settings.reading_validation_mode = pydicom.config.IGNORE


class Frame(NamedTuple):
    path: Path
    number: int
    """Its place in the file, from 0."""
    header: pydicom.Dataset


def series_of(path: Path) -> str:
    """What the files of one series share. A magnitude and its phase are two series."""
    header = pydicom.dcmread(path, stop_before_pixels=True)
    if header.file_meta.MediaStorageSOPClassUID not in _MR_IMAGES:
        raise NotAScan("It is not an MR image.")
    try:
        _anatomical_frames(path, header)
    except NotAScan as error:
        return f"{header.SeriesInstanceUID} {error}"
    return str(header.SeriesInstanceUID)


def holds_volume(path: Path) -> bool:
    """Whether it is a whole multi-frame MR image, which needs no file beside it."""
    header = pydicom.dcmread(path, stop_before_pixels=True)
    is_whole = int(header.get("NumberOfFrames") or 1) > 1 and "ConcatenationUID" not in header
    return is_whole and header.file_meta.MediaStorageSOPClassUID in _MR_IMAGES


def frames_in(path: Path) -> list[Frame]:
    """Its anatomical magnitude images. Philips stores their phase in the same file."""
    return _anatomical_frames(path, pydicom.dcmread(path, stop_before_pixels=True))


def texts(header: pydicom.Dataset, tag: str) -> list[str]:
    value = header.get(tag) or []
    return [text.strip().upper() for text in ([value] if isinstance(value, str) else value)]


def descriptions(header: pydicom.Dataset) -> list[str]:
    return [str(header.get(tag) or "") for tag in ("SeriesDescription", "ProtocolName")]


def _anatomical_frames(path: Path, header: pydicom.Dataset) -> list[Frame]:
    count = int(header.get("NumberOfFrames") or 1)
    frames = [Frame(path, number, _flatten(header, number)) for number in range(count)]
    anatomical = []
    for frame in frames:
        with suppress(NotAScan):
            _check_sort(frame.header)
            anatomical.append(frame)
    if not anatomical:
        _check_sort(frames[0].header)
    return anatomical


def _flatten(header: pydicom.Dataset, number: int) -> pydicom.Dataset:
    own = header.get("PerFrameFunctionalGroupsSequence")
    if not own:
        return header
    flat = pydicom.Dataset({element.tag: element for element in header})
    for groups in (*header.get("SharedFunctionalGroupsSequence", []), own[number]):
        for name in _GROUPS:
            for item in groups.get(name) or []:
                flat.update({element.tag: element for element in item})
    if "FrameType" in flat:
        flat["ImageType"] = pydicom.DataElement("ImageType", "CS", flat.FrameType)
    return flat


def _check_sort(header: pydicom.Dataset) -> None:
    """Refuse all but an anatomical magnitude image."""
    image_type = texts(header, "ImageType") + texts(header, "ComplexImageComponent")
    if str(header.get("Manufacturer")).upper().startswith("GE") and _GE_COMPONENT in header:
        component = header[_GE_COMPONENT].value
        component = component[0] if isinstance(component, bytes) else component
        image_type.append({1: "PHASE", 2: "REAL", 3: "IMAGINARY"}.get(component, ""))
    check_series(image_type, next(filter(None, descriptions(header)), ""))
    is_echo_planar = header.get("EchoPlanarPulseSequence") == "YES"
    if is_echo_planar or "EP" in texts(header, "ScanningSequence") or header.get("DiffusionBValue"):
        raise not_anatomy(SERIES)
    if not header.get("PhotometricInterpretation", "MONOCHROME").startswith("MONOCHROME"):
        raise not_anatomy("a picture in colour")
