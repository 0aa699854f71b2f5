"""Writers of scan files in the layouts that users bring.

Each takes upright magnitudes (slice, row, column): the lowest slice first, the face in the first
row, and the patient's right in the first column. They use nothing of mocobench's own, so they are
an independent statement of each format.
"""

from pathlib import Path

import h5py
import nibabel
import numpy as np
import pydicom
from nibabel import orientations
from pydicom import uid

PLANE = (-2, -1)


def heads(seed=0, slices=4, shape=(64, 64)):
    """Textured ellipses with a peak of 1, and a bright spot at the front right."""
    random = np.random.default_rng(seed)
    z, y, x = np.meshgrid(*(np.linspace(-1, 1, n) for n in (slices, *shape)), indexing="ij")
    radius = np.hypot(y / 0.85, x / 0.7) * (1 + 0.1 * z) * random.uniform(1.05, 1.15)
    waves = random.uniform(4, 12, 3)
    texture = 0.45 + 0.15 * np.sin(waves[0] * x + z) * np.cos(waves[1] * y + waves[2])
    images = texture * np.clip((1 - radius) * 12, 0, 1)
    images += np.exp(-((y + 0.4) ** 2 + (x + 0.2) ** 2) / 0.012)
    return (images / images.max()).astype(np.float32)


def to_kspace(images):
    return np.fft.fftshift(np.fft.fft2(np.fft.ifftshift(images, PLANE), norm="ortho"), PLANE)


def to_images(kspace):
    return np.fft.fftshift(np.fft.ifft2(np.fft.ifftshift(kspace, PLANE), norm="ortho"), PLANE)


def centre(images, shape):
    """Crop or pad the last two axes about their middles."""
    grow = [max(new - old, 0) for old, new in zip(images.shape[-2:], shape, strict=True)]
    images = np.pad(images, [(0, 0)] * (images.ndim - 2) + [(n // 2, n - n // 2) for n in grow])
    top, left = ((old - new) // 2 for old, new in zip(images.shape[-2:], shape, strict=True))
    return images[..., top : top + shape[0], left : left + shape[1]]


def receive(images, coils, shape, padding=(0, 0)):
    """(slice, coil, *shape) k-space, from smooth coils whose root-sum-of-squares is 1."""
    y, x = np.meshgrid(*(np.linspace(-1, 1, n) for n in images.shape[-2:]), indexing="ij")
    angles = 2 * np.pi * np.arange(coils)[:, None, None] / coils
    facing = x * np.cos(angles) + y * np.sin(angles)
    maps = np.exp(facing + 1j * (angles + 0.5 * facing + 0.8 * x * y))
    maps = (maps / np.linalg.norm(maps, axis=0)).astype(np.complex64)
    kspace = to_kspace(centre(images[:, None] * maps, shape)).astype(np.complex64)
    kspace[..., : padding[0]] = 0
    kspace[..., shape[1] - padding[1] :] = 0
    return kspace


def write_kspace(path, kspace, recon=None, spacing=(1.0, 1.0), patient=None, acquisition=""):
    """A fastMRI file of (slice, coil, readout, phase) or (slice, readout, phase) k-space."""
    shape = kspace.shape[-2:]
    recon = recon or shape
    lines = np.flatnonzero(kspace.reshape(-1, shape[1]).any(axis=0))

    def space(name, size):
        return (
            f"<{name}><matrixSize><x>{size[0]}</x><y>{size[1]}</y><z>1</z></matrixSize>"
            f"<fieldOfView_mm><x>{size[0] * spacing[0]}</x><y>{size[1] * spacing[1]}</y><z>5</z>"
            f"</fieldOfView_mm></{name}>"
        )

    header = (
        '<?xml version="1.0" encoding="utf-8"?><ismrmrdHeader xmlns="http://www.ismrm.org/ISMRMRD">'
        f"<encoding>{space('encodedSpace', shape)}{space('reconSpace', recon)}<encodingLimits>"
        f"<kspace_encoding_step_1><minimum>0</minimum><maximum>{lines[-1] - lines[0]}</maximum>"
        f"<center>{shape[1] // 2 - lines[0]}</center></kspace_encoding_step_1></encodingLimits>"
        "</encoding></ismrmrdHeader>"
    )
    magnitudes = np.abs(centre(to_images(kspace), np.minimum(recon, shape)))
    multicoil = kspace.ndim == 4
    target = np.linalg.norm(magnitudes, axis=1) if multicoil else magnitudes
    with h5py.File(_prepared(path), "w") as file:
        file["kspace"] = kspace.astype(np.complex64)
        file["ismrmrd_header"] = header
        file["reconstruction_rss" if multicoil else "reconstruction_esc"] = target.astype("f4")
        file.attrs.update(acquisition=acquisition, patient_id=patient or Path(path).stem)
        file.attrs.update(max=target.max(), norm=np.linalg.norm(target))
    return Path(path)


def write_fastmri(
    path, images, coils=4, shape=None, recon=None, padding=(0, 0), acceleration=1, **header
):
    """As fastMRI stores it: upside down, faint, and by default oversampled twice along readout.

    `coils=None` leaves out the coil axis. `padding` is the zero columns on each side. With an
    `acceleration`, the file is like one of the test set. `header` goes to `write_kspace`.
    """
    rows, columns = images.shape[-2:]
    kspace = receive(3e-4 * images[:, ::-1], coils or 1, shape or (2 * rows, columns), padding)
    offsets = np.arange(kspace.shape[-1]) - kspace.shape[-1] // 2
    mask = (offsets % acceleration == 0) | (np.abs(offsets) <= 0.04 * len(offsets))
    kspace *= mask
    header = {"acquisition": "AXT2"} | header
    write_kspace(path, kspace if coils else kspace[:, 0], recon or (rows, columns), **header)
    if acceleration > 1:
        with h5py.File(path, "r+") as file:
            file["mask"] = mask.astype(np.float32)
            del file["reconstruction_rss" if coils else "reconstruction_esc"]
    return Path(path)


def write_m4raw(folder, images, subject="2022061203", contrast="T1", repetition=1):
    """Four coils, 256 × 256, with only columns 30 to 224 measured."""
    kspace = receive(100 * images, 4, (256, 256), padding=(30, 31))
    path = Path(folder) / f"{subject}_{contrast}{repetition:02d}.h5"
    return write_kspace(path, kspace, spacing=(240 / 256,) * 2, acquisition=f"AX{contrast}")


def write_nifti(path, images, spacing=(1.0, 1.0), step=4.0, axes="LPS", dtype=np.float32):
    """Stored so that the array's axes lead towards `axes`. Integer types get a scale factor."""
    image = nibabel.Nifti1Image(images.T, np.diag([-spacing[1], -spacing[0], step, 1]))
    turn = orientations.ornt_transform(*map(orientations.axcodes2ornt, ("LPS", axes)))
    image = image.as_reoriented(turn)
    image.set_data_dtype(dtype)
    image.to_filename(_prepared(path))
    return Path(path)


def write_dicom(folder, images, patient="Doe-4711", spacing=(1.0, 1.0), step=4.0, **tags):
    """One series, in files with no extension whose names are out of order. `tags` override."""
    series = uid.generate_uid()
    slope = float(f"{images.max() / 4000:.6g}")
    for index, image in enumerate(images):
        file = pydicom.Dataset()
        file.set_pixel_data(np.round(image / slope).astype(np.uint16), "MONOCHROME2", 16)
        file.update(
            {
                "SOPClassUID": uid.MRImageStorage,
                "SeriesInstanceUID": series,
                "InstanceNumber": index + 1,
                "PatientID": patient,
                "SeriesDescription": "t2_tse_tra",
                "ImageOrientationPatient": [1, 0, 0, 0, 1, 0],
                "ImagePositionPatient": [-30, -40, index * step],
                "PixelSpacing": list(spacing),
                "SliceThickness": step,
                "InPlanePhaseEncodingDirection": "ROW",
                "RescaleSlope": slope,
                "RescaleIntercept": 0,
            }
            | tags
        )
        name = f"IM{(index + 2) % len(images)}"
        file.save_as(_prepared(Path(folder) / name), enforce_file_format=True)
    return Path(folder)


def write_enhanced_dicom(path, images, syntax=None, with_phase=False, **tags):
    """One multi-frame file, top slice first, in which each frame has a scale of its own."""

    def group(**macros):
        made = pydicom.Dataset()
        for name, values in macros.items():
            item = pydicom.Dataset()
            item.update(values)
            setattr(made, f"{name}Sequence", [item])
        return made

    frames, groups = [], []
    for index in reversed(range(len(images))):
        slope = float(f"{images[index].max() / 4000:.6g}")
        for component in ("MAGNITUDE", "PHASE")[: 1 + with_phase]:
            frames.append(np.round(images[index] / slope) * (component == "MAGNITUDE"))
            groups.append(
                group(
                    PlanePosition={"ImagePositionPatient": [-30, -40, 4 * index]},
                    PixelValueTransformation={"RescaleSlope": slope, "RescaleIntercept": 0},
                    MRImageFrameType={"ComplexImageComponent": component},
                )
            )
    file = pydicom.Dataset()
    file.set_pixel_data(np.array(frames, np.uint16), "MONOCHROME2", 16)
    shared = group(
        PlaneOrientation={"ImageOrientationPatient": [1, 0, 0, 0, 1, 0]},
        PixelMeasures={"PixelSpacing": [1, 1], "SliceThickness": 4},
    )
    file.update(
        {
            "SOPClassUID": uid.EnhancedMRImageStorage,
            "SeriesInstanceUID": uid.generate_uid(),
            "PatientID": "Doe-4711",
            "SeriesDescription": "t2_tse_tra",
            "SharedFunctionalGroupsSequence": [shared],
            "PerFrameFunctionalGroupsSequence": groups,
        }
        | tags
    )
    if syntax:
        file.compress(syntax)
    file.save_as(_prepared(path), enforce_file_format=True)
    return Path(path)


def _prepared(path):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    return path
