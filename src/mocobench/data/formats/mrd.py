"""Raw data in ISMRMRD's HDF5 format."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from threading import Lock
from typing import Any

import h5py
import numpy as np

from mocobench.data.formats.ismrmrd_header import echo_train_in, entry, read_header, sizes_in
from mocobench.data.formats.raw import USUAL_STEP
from mocobench.data.formats.readouts.stream import ReadoutVolume
from mocobench.data.formats.readouts.table import Protocol, table_of, unsupported
from mocobench.data.formats.volume import NotAScan
from mocobench.data.naming import contrast_in
from mocobench.errors import UserError

# Importing it turns on all of the process's warnings, and then gives some of its own.
with warnings.catch_warnings(record=True):
    import ismrmrd

_NO_IMAGE = (
    ismrmrd.ACQ_IS_NOISE_MEASUREMENT,
    ismrmrd.ACQ_IS_NAVIGATION_DATA,
    ismrmrd.ACQ_IS_PHASECORR_DATA,
    ismrmrd.ACQ_IS_HPFEEDBACK_DATA,
    ismrmrd.ACQ_IS_DUMMYSCAN_DATA,
    ismrmrd.ACQ_IS_RTFEEDBACK_DATA,
    ismrmrd.ACQ_IS_SURFACECOILCORRECTIONSCAN_DATA,
    ismrmrd.ACQ_IS_PHASE_STABILIZATION_REFERENCE,
    ismrmrd.ACQ_IS_PHASE_STABILIZATION,
)
# HDF5 loads a record's samples with its header, so only this many are held at once.
_BATCH = 256
# Handles on one file share its records, and HDF5 crashes if the first closes while another reads.
_OPEN = Lock()


class MrdVolume(ReadoutVolume):
    """Records are read in bulk, which is many times faster than the package's one at a time."""

    format = "ISMRMRD"

    def __init__(self, path: Path) -> None:
        self._path = path
        with _OPEN, h5py.File(path, "r", locking=False) as file:
            group = _find_dataset(file)
            xml, records = group["xml"][0], group["data"]
            self._records = records.name
            starts = range(0, len(records), _BATCH)
            heads = np.concatenate([records[at : at + _BATCH]["head"].copy() for at in starts])
        header = read_header(xml)
        table = _tabulate(heads)
        first = heads[table.is_image.argmax()]
        encodings = header.encoding or [None]
        encoding = encodings[first["encoding_space_ref"]]
        _check_encoding(encoding, first)
        for number, other in enumerate(encodings):
            if other is not encoding:
                is_other = heads["encoding_space_ref"] == number
                table.is_image[is_other] = False
                table.is_calibration[is_other] &= _field(other) == _field(encoding)
        # Siemens' samples are such that their inverse transform runs against both directions.
        if "siemens" in str(entry(header, "acquisitionSystemInformation", "systemVendor")).lower():
            table.axes *= -1
        noise = self.load(np.flatnonzero(_has_flag(heads, ismrmrd.ACQ_IS_NOISE_MEASUREMENT)))
        super().__init__(table, _protocol(encoding, first, table.line[table.is_image]), noise)

        self.echo_train = echo_train_in(xml)
        self.subject, self.patient_name, born = (
            str(entry(header, "subjectInformation", name) or "")
            for name in ("patientID", "patientName", "patientBirthdate")
        )
        self.birth_date = born.replace("-", "")
        protocol_name = entry(header, "measurementInformation", "protocolName")
        self.contrast = contrast_in(protocol_name or "", path.name)

    def load(self, numbers: np.ndarray) -> Iterator[np.ndarray]:
        with _OPEN, h5py.File(self._path, "r", locking=False) as file:
            records = file[self._records][numbers]
        for head, values in zip(records["head"], records["data"], strict=True):
            shape = (head["active_channels"], head["number_of_samples"])
            yield values.view(np.complex64).reshape(shape)


def _find_dataset(file: h5py.File) -> h5py.Group:
    groups = {name: item for name, item in file.items() if isinstance(item, h5py.Group)}
    names = [
        name for name, group in groups.items() if "xml" in group and len(group.get("data", ()))
    ]
    if not names:
        raise NotAScan(
            "It has no 'kspace' array, which fastMRI-style files hold, and no ISMRMRD readouts."
        )
    if len(names) > 1 and "dataset" not in names:
        raise UserError(f"It holds several scans ({', '.join(names)}). Export one to a file.")
    return groups["dataset" if "dataset" in names else names[0]]


def _has_flag(heads: np.ndarray, *flags: int) -> np.ndarray:
    return heads["flags"] & np.uint64(sum(1 << flag - 1 for flag in flags)) > 0


def _tabulate(heads: np.ndarray) -> np.recarray:
    counters, is_line = heads["idx"], ~_has_flag(heads, *_NO_IMAGE)
    is_both = _has_flag(heads, ismrmrd.ACQ_IS_PARALLEL_CALIBRATION_AND_IMAGING)
    is_calibration = is_both | _has_flag(heads, ismrmrd.ACQ_IS_PARALLEL_CALIBRATION)
    stacks = [counters[name] for name in ("repetition", "set", "phase", "contrast")]
    columns = {
        "time": heads["acquisition_time_stamp"],
        "is_image": is_line & (is_both | ~is_calibration),
        "is_calibration": is_line & is_calibration,
        "is_reversed": _has_flag(heads, ismrmrd.ACQ_IS_REVERSE),
        "line": counters["kspace_encode_step_1"],
        "line_3d": counters["kspace_encode_step_2"],
        "slice": counters["slice"],
        "average": counters["average"],
        "stack": np.column_stack(stacks),
        "coils": heads["active_channels"],
        "samples": heads["number_of_samples"],
        "discarded": np.column_stack([heads["discard_pre"], heads["discard_post"]]),
        "position": heads["position"],
        "axes": np.stack([heads["read_dir"], heads["phase_dir"]], 1),
    }
    return table_of(columns)


def _check_encoding(encoding: Any, first: np.void) -> None:
    stated = entry(encoding, "trajectory")
    trajectory = str(getattr(stated, "value", stated) or "").lower()
    if trajectory == "epi":
        raise unsupported("echo-planar (EPI)")
    if trajectory != "cartesian" and (trajectory or first["trajectory_dimensions"]):
        raise unsupported(f"non-Cartesian ({trajectory or 'with a trajectory of its own'})")
    if (entry(encoding, "parallelImaging", "multiband", "multiband_factor") or 1) > 1:
        raise unsupported("a scan of simultaneous slices")


def _field(encoding: Any) -> list[float]:
    return sizes_in(encoding, "encodedSpace", "fieldOfView_mm", (0, 0, 0))[:2]


def _protocol(encoding: Any, first: np.void, lines: np.ndarray) -> Protocol:
    samples, count = int(first["number_of_samples"]), int(lines.max(initial=0)) + 1
    x, y, _ = sizes_in(encoding, "encodedSpace", "matrixSize", (samples, count, 1))
    field = sizes_in(encoding, "encodedSpace", "fieldOfView_mm", (x, y, USUAL_STEP))
    rows, columns, _ = sizes_in(encoding, "reconSpace", "matrixSize", (x, y, 1))
    by_matrix = (field[0] * rows / x, field[1] * columns / y, field[2])
    height, width, thickness = sizes_in(encoding, "reconSpace", "fieldOfView_mm", by_matrix)
    line = entry(encoding, "encodingLimits", "kspace_encoding_step_1", "center")
    centre = (int(first["center_sample"]) or samples // 2, int(line or y // 2))
    return Protocol((int(x), int(y)), centre, (field[0], field[1]), (height, width), thickness)
