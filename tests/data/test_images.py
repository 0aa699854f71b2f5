"""NIfTI and DICOM volumes."""

import nibabel
import numpy as np
import pytest

from tests.scan_files import heads, write_dicom, write_nifti

IMAGES = heads(0, 6)
LOWEST = IMAGES[0] / IMAGES[0].max()


@pytest.mark.parametrize("axes", ["LPS", "RAS", "PLI", "SAR", "AIL", "IRP"])
def test_any_orientation_gives_the_same_upright_slab(tmp_path, slice_of, axes):
    write_nifti(tmp_path / "a.nii.gz", IMAGES, axes=axes)
    prepared = slice_of(slab_mm=8)
    expected = IMAGES[[0, 0, 0, 1, 2]] / IMAGES[0].max()
    np.testing.assert_allclose(abs(prepared.slab), expected, atol=1e-5)
    np.testing.assert_array_equal(prepared.slab[2], prepared.image)
    assert (prepared.slab_step, prepared.synthesised) == (4, True)


def test_a_3d_scan_is_cut_axially_however_it_was_acquired(tmp_path, slice_of):
    images = heads(0, 40)
    write_nifti(tmp_path / "a.nii", images, step=1, axes="PSR")
    np.testing.assert_allclose(abs(slice_of().image), images[0] / images[0].max(), atol=1e-5)


@pytest.mark.parametrize("shape", [(64, 64), (64, 64, 1), (64, 64, 1, 1)])
def test_a_single_slice(tmp_path, slice_of, shape):
    image = nibabel.Nifti1Image(LOWEST.T.reshape(shape), np.diag([-1, -1, 1, 1]))
    image.to_filename(tmp_path / "a.nii")
    np.testing.assert_allclose(abs(slice_of().image), LOWEST, atol=1e-5)


def test_scaled_integers(tmp_path, slice_of):
    path = write_nifti(tmp_path / "a.nii", IMAGES, dtype=np.int16)
    assert nibabel.load(path).dataobj.inter != 0
    np.testing.assert_allclose(abs(slice_of().image), LOWEST, atol=1e-4)


@pytest.mark.parametrize("write", [write_nifti, write_dicom])
def test_a_ball_in_oblong_pixels_comes_out_round(tmp_path, slice_of, write):
    def ball(rows, columns, spacing):
        y, x = (
            (np.arange(n) - (n - 1) / 2) * mm
            for n, mm in zip((rows, columns), spacing, strict=True)
        )
        return np.exp(-(y[:, None] ** 2 + x**2) / 200)

    write(tmp_path / "a.nii", ball(48, 80, (2, 1))[None], spacing=(2, 1))
    prepared = slice_of()
    assert prepared.spacing == (1.5, 1.5)
    np.testing.assert_allclose(abs(prepared.image), ball(64, 64, (1.5, 1.5)), atol=0.02)


def test_the_phase_axis_follows_the_header_unless_it_is_set(tmp_path, slice_of):
    image = nibabel.Nifti1Image(IMAGES.T, np.diag([-1, -1, 4, 1]))
    image.header.set_dim_info(freq=0, phase=1, slice=2)
    image.to_filename(tmp_path / "a.nii")
    np.testing.assert_allclose(abs(slice_of().image), LOWEST.T, atol=1e-5)
    np.testing.assert_allclose(abs(slice_of(phase_axis="horizontal").image), LOWEST, atol=1e-5)


def test_the_invented_phase_is_smooth_and_seeded(tmp_path, slice_of):
    write_nifti(tmp_path / "a.nii", IMAGES + 0.1)
    image = slice_of().image
    assert abs(np.angle(image[1:] * image[:-1].conj())).max() < 0.25
    assert np.angle(image * image[32, 32].conj()).std() > 0.1
    np.testing.assert_array_equal(image, slice_of().image)
    assert not np.allclose(image, slice_of(seed=1).image)


@pytest.mark.parametrize(
    ("images", "tags", "expected"),
    [
        (IMAGES, {}, LOWEST),
        (IMAGES[:, ::-1], {"ImageOrientationPatient": [1, 0, 0, 0, -1, 0]}, LOWEST),
        (IMAGES, {"InPlanePhaseEncodingDirection": "COL"}, LOWEST.T),
    ],
)
def test_dicom_is_sorted_by_position_and_turned_upright(tmp_path, slice_of, images, tags, expected):
    write_dicom(tmp_path, images, **tags)
    prepared = slice_of()
    np.testing.assert_allclose(abs(prepared.image), expected, atol=1e-3)
    assert prepared.contrast == "T2"


def test_dicom_series_are_grouped_by_patient(tmp_path, catalog_of):
    for seed, patient in enumerate(["a", "a", "b"]):
        write_dicom(tmp_path / f"{patient}/series{seed}", heads(seed), patient)
    write_dicom(tmp_path / "report", heads(4, 1), SOPClassUID="1.2.840.10008.5.1.4.1.1.7")
    catalog = catalog_of()
    assert (len(catalog.entries), catalog.subjects["test"]) == (3, 2)
    assert catalog.notes == ["Left out report/IM0: It is not an MR image."]
