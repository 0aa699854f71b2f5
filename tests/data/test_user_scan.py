import h5py
import nibabel
import numpy as np
import pytest

from mocobench.data.results.writing import write_reconstruction
from mocobench.data.user_scan import read_user_scan
from mocobench.errors import UserError
from tests.scan_files import heads, to_images, write_dicom, write_fastmri, write_nifti

IMAGES = 700 * heads(0, 3, (48, 41))


def rewrite(source, target, phase_axis=None):
    """Pass a scan through unchanged."""
    scan = read_user_scan(source, phase_axis)
    coils = to_images(np.stack([scan.kspace(index) for index in range(len(scan))]))
    write_reconstruction(scan, np.linalg.norm(coils, axis=1), target)
    return target


@pytest.mark.parametrize("phase_axis", [None, "vertical"])
@pytest.mark.parametrize(("shape", "recon"), [((96, 41), (48, 41)), ((96, 54), (47, 41))])
def test_raw_data_comes_back_as_the_files_own_image(tmp_path, shape, recon, phase_axis):
    source = write_fastmri(tmp_path / "in.h5", IMAGES, 3, shape, recon)
    target = rewrite(source, tmp_path / "out.h5", phase_axis)
    with h5py.File(source) as before, h5py.File(target) as after:
        assert after["reconstruction"].dtype == np.float32
        np.testing.assert_allclose(after["reconstruction"], before["reconstruction_rss"], 0, 1e-6)


def test_lines_stay_as_measured(tmp_path):
    source = write_fastmri(
        tmp_path / "in.h5", IMAGES, 3, (96, 104), padding=(4, 5), acceleration=2, spacing=(0.5, 0.7)
    )
    scan = read_user_scan(source)
    kspace = scan.kspace(1).numpy()
    assert (kspace.shape, kspace.dtype, scan.magnitude_only) == ((3, 48, 104), np.complex64, False)
    with h5py.File(source) as file:
        np.testing.assert_array_equal(kspace.any((0, 1)), file["kspace"][1].any((0, 1)))
    write_reconstruction(scan, np.ones((3, 48, 104)), tmp_path / "out.nii")
    written = nibabel.load(tmp_path / "out.nii")
    assert written.shape == (41, 48, 3)
    assert written.header.get_zooms() == pytest.approx((0.7, 0.5, 5))


@pytest.mark.parametrize("phase_axis", [None, "vertical"])
@pytest.mark.parametrize("axes", ["LPS", "RAS", "IAL", "PSR"])
def test_nifti_keeps_its_geometry_and_scale(tmp_path, axes, phase_axis):
    source = write_nifti(tmp_path / "in.nii", IMAGES, (0.5, 0.7), axes=axes, dtype=np.int16)
    after = nibabel.load(rewrite(source, tmp_path / "OUT.NII.GZ", phase_axis))
    before = nibabel.load(source)
    np.testing.assert_array_equal(after.affine, before.affine)
    np.testing.assert_allclose(after.get_fdata(), before.get_fdata(), atol=1e-3)


@pytest.mark.parametrize("given", ["series", "series/IM1"])
def test_a_dicom_series_becomes_nifti_in_the_same_place(tmp_path, given):
    write_dicom(tmp_path / "series", IMAGES, spacing=(0.5, 0.7))
    assert read_user_scan(tmp_path / given).magnitude_only
    after = nibabel.load(rewrite(tmp_path / given, tmp_path / "out.nii"))
    np.testing.assert_allclose(after.get_fdata(), IMAGES.T, atol=0.1)
    np.testing.assert_allclose(after.affine @ [10, 20, 2, 1], [30 - 7, 40 - 10, 8, 1], atol=1e-5)


def test_the_input_is_never_overwritten(tmp_path):
    source = write_nifti(tmp_path / "in.nii", IMAGES)
    content = source.read_bytes()
    (tmp_path / "link.nii").symlink_to(source)
    for target in (source, tmp_path / "link.nii"):
        with pytest.raises(UserError, match="never overwritten"):
            rewrite(source, target)
    assert source.read_bytes() == content


def test_bad_paths_are_named(tmp_path):
    source = write_nifti(tmp_path / "in.nii", IMAGES)
    (tmp_path / "notes.txt").write_text("hello")
    write_nifti(tmp_path / "zero.nii", 0 * IMAGES)
    for name in ("two/a", "two/b"):
        write_dicom(tmp_path / name, IMAGES)
    for name, message in {
        "gone.h5": "gone.h5 does not exist",
        "notes.txt": "notes.txt: It is not",
        "zero.nii": "zero.nii: It holds nothing but zeros",
        "two": "Name one file: a/IM0, b/IM0",
    }.items():
        with pytest.raises(UserError, match=message):
            read_user_scan(tmp_path / name)
    for name in ("out.png", "notes.txt/out.h5"):
        with pytest.raises(UserError, match="Cannot write"):
            rewrite(source, tmp_path / name)
