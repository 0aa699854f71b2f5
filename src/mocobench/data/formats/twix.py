"""Raw data as Siemens scanners write it."""

import io
from collections.abc import Iterator
from contextlib import redirect_stdout
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
import twixtools
from scipy.spatial.transform import Rotation
from twixtools import hdr_def, helpers

from mocobench.data.formats.readouts.stream import ReadoutVolume
from mocobench.data.formats.readouts.table import Protocol, table_of, unsupported
from mocobench.data.naming import contrast_in
from mocobench.errors import UserError

_NO_IMAGE = (
    *("NOISEADJSCAN", "PHASCOR", "PHASESTABSCAN", "REFPHASESTABSCAN"),
    *("RTFEEDBACK", "HPFEEDBACK", "RETRO_DUMMYSCAN", "noname60"),
)
_STACKS = ("Rep", "Set", "Phs", "Eco", "Ida", "Idb", "Idc", "Idd", "Ide")
_CARTESIAN = 1
# Time stamps count in 2.5 ms. Only EPI takes less than this many for a line.
_SHORTEST_REPETITION = 0.6
# A head's strongest lines, this many, lie side by side.
_STRONGEST = 8
_CUT_SHORT = "It is cut short or damaged. Copy it again."
# The library's blocks share one file handle.
_READING = Lock()


class TwixVolume(ReadoutVolume):
    """The last measurement of a file is the scan. Those before it are its adjustments."""

    format = "Siemens twix"

    def __init__(self, path: Path) -> None:
        *adjustments, scan = _read_measurements(path)
        header, self._blocks = scan["hdr"], scan["mdb"][:-1]
        settings = header["MeasYaps"]
        _check_sequence(settings)
        table = _tabulate(self._blocks)
        images = [self._blocks[number] for number in table.number[table.is_image]]
        if len({block.is_flag_set("RAWDATACORRECTION") for block in images}) > 1:
            raise UserError(
                "Its lines were received with two gains, which this reader cannot even out. "
                "Apply its raw data correction factors, and store it as ISMRMRD."
            )
        # Such a sequence drives the gradients itself, whatever the protocol says.
        is_pulseq = "pulseq" in str(settings.get("tSequenceFileName")).lower()
        if is_pulseq:
            table.axes = 0
        first = (images or self._blocks)[0].mdh
        noise = next(filter(None, map(_noise_in, [scan, *reversed(adjustments)])), [])
        lines = int(table.line[table.is_image].max(initial=0)) + 1
        protocol = _pulseq_protocol(header, first, lines) if is_pulseq else _protocol(header, first)
        super().__init__(table, protocol, noise)
        if is_pulseq:
            self._check_counters(table.time[table.is_image])
        else:
            self.echo_train = int(settings.get("sFastImaging", {}).get("lTurboFactor", 0))

        self.subject, self.patient_name, self.birth_date = (
            str(header["Config"].get(name, "")).removesuffix(".0")
            for name in ("PatientID", "tPatientName", "PatientBirthDay")
        )
        self.contrast = contrast_in(str(settings.get("tProtocolName", "")), path.name)

    def load(self, numbers: np.ndarray) -> Iterator[np.ndarray]:
        for number in numbers:
            with _READING:
                values = self._blocks[number].data
            yield values

    def _check_counters(self, times: np.ndarray) -> None:
        """Without labels, Pulseq counts readouts as lines. That suits only a plain linear scan."""
        if 0 < np.ptp(times) < _SHORTEST_REPETITION * len(times):
            raise unsupported("echo-planar (EPI)")
        (kspace,) = self.read([self.slices // self.stacks // 2])
        energies = np.square(np.abs(kspace)).sum((0, 1))
        strongest = energies.argsort()[-_STRONGEST:]
        is_gathered = np.median(np.abs(strongest - strongest[-1])) <= _STRONGEST
        is_peaked = energies.max() > 4 * np.median(energies[energies > 0])
        if not (is_gathered and is_peaked) or self.shape[1] > 1.5 * self.shape[0]:
            raise UserError(
                "Its Pulseq sequence seems to count readouts and not lines, or is non-Cartesian. "
                "Give the sequence LIN and SLC labels, or sort its readouts by the .seq file and "
                "store them as ISMRMRD."
            )


def _read_measurements(path: Path) -> list[dict[str, Any]]:
    # The library reads on past the end of a file, so its lengths are checked first.
    with path.open("rb") as file:
        is_multiple, count = helpers.idea_version_check(file)
        if is_multiple:
            entries = np.fromfile(file, hdr_def.MultiRaidFileHeader, 1)[0]["entry"][:count]
            if (entries["off_"] + entries["len_"]).max() > path.stat().st_size:
                raise UserError(_CUT_SHORT)
    with redirect_stdout(io.StringIO()):
        measurements = twixtools.read_twix(
            str(path),
            parse_pmu=False,
            parse_geometry=False,
            verbose=False,
            keep_acqend=True,
            keep_syncdata=False,
        )
    blocks = measurements[-1]["mdb"]
    if len(blocks) < 2 or not blocks[-1].is_flag_set("ACQEND"):
        raise UserError(_CUT_SHORT)
    return list(measurements)


def _check_sequence(settings: dict[str, Any]) -> None:
    if settings["sKSpace"].get("ucTrajectory", _CARTESIAN) != _CARTESIAN:
        raise unsupported("non-Cartesian")
    if settings.get("sFastImaging", {}).get("lEPIFactor", 1) > 1:
        raise unsupported("echo-planar (EPI)")
    if settings.get("sSliceAcceleration", {}).get("lMultiBandFactor", 1) > 1:
        raise unsupported("a scan of simultaneous slices")


def _noise_in(measurement: dict[str, Any]) -> list[np.ndarray]:
    return [block.data for block in measurement["mdb"] if block.is_flag_set("NOISEADJSCAN")]


def _tabulate(blocks: list[Any]) -> np.recarray:
    heads = np.frombuffer(b"".join(bytes(block.mdh) for block in blocks), type(blocks[0].mdh))

    def has_flag(*names: str) -> np.ndarray:
        mask = sum(1 << twixtools.mdh_def.mask_dict[name] for name in names)
        return heads["EvalInfoMask"] & np.uint64(mask) > 0

    counters, places, is_line = heads["Counter"], heads["SliceData"], ~has_flag(*_NO_IMAGE)
    columns = {
        "time": heads["TimeStamp"],
        "is_image": is_line & (has_flag("PATREFANDIMASCAN") | ~has_flag("PATREFSCAN")),
        "is_calibration": is_line & has_flag("PATREFSCAN", "PATREFANDIMASCAN"),
        "is_reversed": has_flag("REFLECT"),
        "line": counters["Lin"],
        "line_3d": counters["Par"],
        "slice": counters["Sli"],
        "average": counters["Ave"],
        "stack": np.column_stack([counters[name] for name in _STACKS]),
        "coils": heads["UsedChannels"],
        "samples": heads["SamplesInScan"],
        "discarded": heads["CutOff"].tolist(),
        "position": places["SlicePos"].tolist(),
        "axes": _image_axes(places["Quaternion"]),
    }
    return table_of(columns)


def _image_axes(quaternions: np.ndarray) -> np.ndarray:
    """(readout, 2, 3). They turn (phase, readout, slice), and the image runs against the two."""
    axes, is_given = np.zeros((len(quaternions), 2, 3)), quaternions.any(1)
    if is_given.any():
        turns = Rotation.from_quat(quaternions[is_given], scalar_first=True).as_matrix()
        axes[is_given] = -turns.mT[:, [1, 0]]
    return axes


def _protocol(header: dict[str, Any], first: Any) -> Protocol:
    kspace, plane = header["MeasYaps"]["sKSpace"], header["MeasYaps"]["sSliceArray"]["asSlice"][0]
    shown = (plane["dReadoutFOV"], plane["dPhaseFOV"])
    along = header.get("Dicom", {}).get("flReadoutOSFactor") or 2
    across = header["Config"].get("phaseOversampling") or kspace.get("dPhaseOversamplingForDialog")
    encoded = (shown[0] * along, shown[1] * (1 + (across or 0)))
    # The scanner pads a lower phase resolution to square pixels.
    pixel = shown[0] / kspace["lBaseResolution"]
    matrix = (round(encoded[0] / pixel), round(encoded[1] / pixel))
    return Protocol(matrix, (first.CenterCol, first.CenterLin), encoded, shown, plane["dThickness"])


def _pulseq_protocol(header: dict[str, Any], first: Any, lines: int) -> Protocol:
    """Its matrix and oversampling are not on record. Pixels are taken as square, and all kept."""
    plane, samples = header["MeasYaps"]["sSliceArray"]["asSlice"][0], first.SamplesInScan
    field = (plane["dPhaseFOV"] * samples / lines, plane["dPhaseFOV"])
    return Protocol((samples, lines), (samples // 2, lines // 2), field, field, plane["dThickness"])
