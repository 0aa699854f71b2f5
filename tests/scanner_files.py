"""Writers of raw files as scanners make them, by the formats' own libraries and nothing of ours."""

import struct
import warnings
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import twixtools
from twixtools.mdb import Mdb_local

with warnings.catch_warnings():  # Importing it changes which warnings the whole process shows.
    import ismrmrd
    from ismrmrd import xsd

FLAGS = {
    "noise": (ismrmrd.ACQ_IS_NOISE_MEASUREMENT, "NOISEADJSCAN"),
    "navigator": (ismrmrd.ACQ_IS_PHASECORR_DATA, "PHASCOR"),
    "calibration": (ismrmrd.ACQ_IS_PARALLEL_CALIBRATION, "PATREFSCAN"),
    "both": (ismrmrd.ACQ_IS_PARALLEL_CALIBRATION_AND_IMAGING, "PATREFANDIMASCAN"),
    "reversed": (ismrmrd.ACQ_IS_REVERSE, "REFLECT"),
}
PIXEL, STEP = 2.0, 6.0


@dataclass
class Readout:
    samples: np.ndarray
    """(coil, sample)."""
    line: int = 0
    time: int = 0
    slice: int = 0
    height: float = 0.0
    average: int = 0
    contrast: int = 0
    partition: int = 0
    centre: int | None = None
    flags: list[str] = field(default_factory=list)


def spin_echo(kspace, shots, lines=None, heights=None, **counters):
    """The readouts of (slice, coil, readout, phase), with the slices interleaved in each shot."""
    lines = np.arange(kspace.shape[-1]) if lines is None else np.asarray(lines)
    heights = STEP * np.arange(len(kspace)) if heights is None else heights
    return [
        Readout(
            kspace[number, :, :, line].astype(np.complex64),
            line,
            2000 * shot + 300 * number + 4 * echo,
            number,
            heights[number],
            **counters,
        )
        for shot in range(shots)
        for number in range(len(kspace))
        for echo, line in enumerate(lines[shot::shots])
    ]


def write_mrd(path, readouts, encoded, shown=None, centre=None, trajectory="cartesian", **header):
    """Axial: readout leads to the patient's right, and phase to the back. Sizes are in pixels."""

    def space(size):
        return xsd.encodingSpaceType(
            matrixSize=xsd.matrixSizeType(x=size[0], y=size[1], z=1),
            fieldOfView_mm=xsd.fieldOfViewMm(x=PIXEL * size[0], y=PIXEL * size[1], z=5),
        )

    lines = xsd.limitType(maximum=encoded[1] - 1, center=centre or encoded[1] // 2)
    encoding = xsd.encodingType(
        encodedSpace=space(encoded),
        reconSpace=space(shown or encoded),
        encodingLimits=xsd.encodingLimitsType(kspace_encoding_step_1=lines),
        trajectory=xsd.trajectoryType(trajectory),
        echoTrainLength=header.get("echo_train"),
    )
    acquisitions = []
    for readout in readouts:
        record = ismrmrd.Acquisition.from_array(
            np.ascontiguousarray(readout.samples, np.complex64),
            acquisition_time_stamp=readout.time,
            center_sample=readout.centre or readout.samples.shape[1] // 2,
            position=(10, 20, readout.height),
            read_dir=(-1, 0, 0),
            phase_dir=(0, 1, 0),
            slice_dir=(0, 0, 1),
        )
        counters = record.idx
        counters.kspace_encode_step_1, counters.slice = readout.line, readout.slice
        counters.kspace_encode_step_2 = readout.partition
        counters.average, counters.contrast = readout.average, readout.contrast
        for flag in readout.flags:
            record.set_flag(FLAGS[flag][0])
        acquisitions.append(record)
    with ismrmrd.File(str(path), "w") as file:
        file["dataset"].acquisitions = acquisitions
        file["dataset"].header = xsd.ismrmrdHeader(
            experimentalConditions=xsd.experimentalConditionsType(H1resonanceFrequency_Hz=1),
            acquisitionSystemInformation=xsd.acquisitionSystemInformationType(
                systemVendor=header.get("vendor", "SIEMENS")
            ),
            subjectInformation=xsd.subjectInformationType(
                patientName=header.get("patient", "Doe^Jane"), patientID=header.get("patient")
            ),
            encoding=[encoding],
        )
    return Path(path)


def write_twix(path, readouts, encoded, shown=None, centre=None, trajectory="cartesian", **header):
    """The same scan as `write_mrd`'s. Its noise is in an adjustment measurement before it."""
    shown = shown or encoded
    settings = {
        "tSequenceFileName": header.get("sequence", "tse"),
        "sKSpace.lBaseResolution": shown[0],
        "sKSpace.dPhaseOversamplingForDialog": encoded[1] / shown[1] - 1,
        "sKSpace.ucTrajectory": 2 if trajectory == "radial" else 1,
        "sFastImaging.lEPIFactor": encoded[1] if trajectory == "epi" else 1,
        "sFastImaging.lTurboFactor": header.get("echo_train", 1),
        "sSliceArray.asSlice[0].dReadoutFOV": PIXEL * shown[0],
        "sSliceArray.asSlice[0].dPhaseFOV": PIXEL * shown[1],
        "sSliceArray.asSlice[0].dThickness": 5,
    }
    lines = "".join(f"{key} = {value}\n" for key, value in settings.items())
    texts = {
        "Config": f'<ParamString."tPatientName"> {{ "{header.get("patient", "Doe^Jane")}" }}',
        "Dicom": f'<ParamDouble."flReadoutOSFactor"> {{ {encoded[0] / shown[0]} }}',
        "MeasYaps": f"### ASCCONV BEGIN ###\n{lines}\n### ASCCONV END ###",
    }
    parts = b"".join(
        name.encode() + b"\0" + struct.pack("<I", len(text)) + text.encode()
        for name, text in texts.items()
    )
    protocol = np.frombuffer(struct.pack("<II", len(parts) + 8, len(texts)) + parts, "S1")

    def block(readout):
        made = Mdb_local(np.ascontiguousarray(readout.samples))
        head, counters = made.mdh, made.mdh.Counter
        head.TimeStamp, head.CenterLin = readout.time, centre or encoded[1] // 2
        head.CenterCol = readout.centre or readout.samples.shape[1] // 2
        counters.Lin, counters.Sli, counters.Par = readout.line, readout.slice, readout.partition
        counters.Ave, counters.Eco = readout.average, readout.contrast
        place = head.SliceData.SlicePos
        place.Sag, place.Cor, place.Tra = 10, 20, readout.height
        head.SliceData.Quaternion[:] = [0.5**0.5, 0, 0, 0.5**0.5]
        made.set_flags([FLAGS[flag][1] for flag in readout.flags])
        return made

    noise = [block(readout) for readout in readouts if "noise" in readout.flags]
    others = [block(readout) for readout in readouts if "noise" not in readout.flags]
    measurements = [{"hdr_str": protocol, "mdb": blocks} for blocks in (noise, others) if blocks]
    twixtools.write_twix(measurements, str(path))
    return Path(path)
