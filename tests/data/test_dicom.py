"""Enhanced and compressed DICOM, and the derived series."""

import shutil
import subprocess

import nibabel
import numpy as np
import pydicom
import pytest
from pydicom import uid

import mocobench
from mocobench.data.results.writing import write_reconstruction
from mocobench.errors import UserError
from tests.scan_files import heads, to_images, write_dicom, write_enhanced_dicom, write_nifti

IMAGES = 700 * heads(0, 4, (48, 41))
OBLIQUE = [0.8, 0.6, 0, -0.6, 0.8, 0]


def images_of(path):
    return np.abs(to_images(np.stack([scan.kspace[0] for scan in mocobench.read(path)])))


def rewrite(source, target, gain=1.0):
    write_reconstruction(mocobench.read(source), gain * images_of(source), target, "Test")
    return target


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def assert_as_dcm2niix(source, folder, ours):
    if not shutil.which("dcm2niix"):
        pytest.skip("needs dcm2niix")
    command = ["dcm2niix", "-o", folder, "-f", "theirs", "-z", "n", "-b", "n", "-w", "1", source]
    subprocess.run(command, check=True, capture_output=True)
    ours, theirs = (
        nibabel.as_closest_canonical(nibabel.load(path)) for path in (ours, folder / "theirs.nii")
    )
    np.testing.assert_allclose(ours.affine, theirs.affine, atol=0.02)
    np.testing.assert_allclose(ours.get_fdata(), theirs.get_fdata(), atol=0.01)


@pytest.mark.parametrize(
    "syntax", [None, uid.RLELossless, uid.JPEGLSLossless, uid.JPEG2000Lossless]
)
def test_frames_are_sorted_scaled_and_decoded(tmp_path, syntax):
    path = write_enhanced_dicom(tmp_path / "a.dcm", IMAGES, syntax=syntax)
    np.testing.assert_allclose(images_of(path), IMAGES, atol=0.3)


def test_phase_frames_in_the_same_file_are_passed_over(tmp_path, slice_of):
    path = write_enhanced_dicom(tmp_path / "a.dcm", IMAGES, with_phase=True)
    np.testing.assert_allclose(images_of(path), IMAGES, atol=0.3)
    assert slice_of().contrast == "T2"


def test_enhanced_echo_planar_images_are_refused(tmp_path):
    path = write_enhanced_dicom(tmp_path / "a.dcm", IMAGES, EchoPlanarPulseSequence="YES")
    with pytest.raises(UserError, match="functional"):
        mocobench.read(path)


@pytest.mark.parametrize("name", ["written", "classic-2d", "enhanced"])
def test_geometry_is_dcm2niixs_in_nifti_and_in_a_derived_series(request, tmp_path, name):
    if name == "written":
        source = write_dicom(
            tmp_path / name, IMAGES, spacing=(0.5, 0.7), ImageOrientationPatient=OBLIQUE
        )
    else:
        source = request.getfixturevalue("real_data") / "scanner-files" / "dicom" / name
    ours = rewrite(source, tmp_path / "ours.nii")
    assert_as_dcm2niix(source, tmp_path, ours)
    assert_as_dcm2niix(rewrite(source, tmp_path / "derived"), tmp_path, ours)


def test_real_encodings_give_one_image_and_claim_no_place(real_data, tmp_path):
    files = sorted((real_data / "scanner-files" / "dicom" / "encodings").iterdir())
    expected = pydicom.dcmread(files[0]).pixel_array
    for number, source in enumerate(files):
        folder = tmp_path / str(number)
        np.testing.assert_allclose(images_of(source), expected, atol=0.01)
        assert nibabel.load(rewrite(source, folder / "a.nii")).header["sform_code"] == 0
        written = sorted(rewrite(source, folder / "derived").iterdir())
        np.testing.assert_array_equal([pydicom.dcmread(f).pixel_array for f in written], expected)


@pytest.mark.parametrize("kind", ["MONOCHROME2", "MONOCHROME1", "enhanced"])
def test_a_derived_series_is_new_and_names_its_source(tmp_path, kind):
    source = tmp_path / "in"
    if kind == "enhanced":
        write_enhanced_dicom(source / "a.dcm", IMAGES, syntax=uid.RLELossless, with_phase=True)
    else:
        stored = IMAGES if kind == "MONOCHROME2" else 700 - IMAGES
        write_dicom(source, stored, PhotometricInterpretation=kind)
    before = contents(source)
    target = rewrite(source, tmp_path / "out", gain=0.5)
    assert contents(source) == before
    np.testing.assert_allclose(images_of(target), IMAGES / 2, atol=0.3)

    old, new = ([pydicom.dcmread(f) for f in contents(folder)] for folder in (source, target))
    instances = {file.SOPInstanceUID for file in old}
    assert len({file.SOPInstanceUID for file in new} - instances) == len(IMAGES)
    assert {file.SourceImageSequence[0].ReferencedSOPInstanceUID for file in new} == instances
    assert len({file.SeriesInstanceUID for file in new} - {old[0].SeriesInstanceUID}) == 1
    for file in new:
        assert file.ImageType[:2] == ["DERIVED", "SECONDARY"]
        assert file.PatientID == old[0].PatientID
        assert file.file_meta.MediaStorageSOPInstanceUID == file.SOPInstanceUID


def test_a_series_replaces_only_an_earlier_result_and_only_when_whole(tmp_path, monkeypatch):
    source = write_dicom(tmp_path / "study/in", IMAGES)
    other = write_dicom(tmp_path / "other", IMAGES[:2])
    target = rewrite(other, rewrite(source, tmp_path / "out"))
    assert len(contents(target)) == 2
    write_nifti(tmp_path / "a.nii", IMAGES)
    before = contents(tmp_path)
    for origin, folder, message in [
        (source, source, "holds the input"),
        (source, source.parent, "holds the input"),
        (source, other, "other than an earlier result"),
        (tmp_path / "a.nii", tmp_path / "new", "DICOM from DICOM"),
    ]:
        with pytest.raises(UserError, match=message):
            rewrite(origin, folder)

    save = pydicom.Dataset.save_as

    def fill_disk(file, path, **options):
        if file.InstanceNumber == 3:
            raise OSError(28, "No space left on device")
        save(file, path, **options)

    monkeypatch.setattr(pydicom.Dataset, "save_as", fill_disk)
    with pytest.raises(UserError, match="No space left"):
        rewrite(source, target)
    assert contents(tmp_path) == before
