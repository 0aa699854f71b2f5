import h5py
import numpy as np
import pytest
from scipy.io import loadmat

from tests.scan_files import (
    centre,
    heads,
    to_images,
    to_kspace,
    write_fastmri,
    write_kspace,
    write_m4raw,
)


def stored(path, name):
    with h5py.File(path) as file:
        return file[name][0]


def unit(image):
    return np.abs(image) / np.abs(image).max()


@pytest.mark.parametrize(
    ("shape", "recon", "coils"),
    [
        ((640, 320), (320, 320), 4),
        ((768, 396), (384, 384), 2),
        ((768, 392), (384, 384), 3),
        ((640, 368), (320, 320), None),
    ],
)
def test_the_papers_crop_is_the_middle_of_the_files_own_image(
    tmp_path, slice_of, shape, recon, coils
):
    path = write_fastmri(tmp_path / "a.h5", heads(0, 1, recon), coils, shape, padding=(18, 17))
    prepared = slice_of(matrix=320, crop=320, coil_combination="paper")
    target = stored(path, "reconstruction_rss" if coils else "reconstruction_esc")
    np.testing.assert_allclose(abs(prepared.image), unit(centre(target, (320, 320)))[::-1], 0, 1e-5)
    assert prepared.image.dtype == np.complex64
    assert (prepared.coil_images is None) == (coils is None)


def test_the_papers_combination_takes_real_and_imaginary_parts_apart(tmp_path, slice_of):
    path = write_fastmri(tmp_path / "a.h5", heads())
    coils = centre(to_images(stored(path, "kspace")), (64, 64))[:, ::-1]
    expected = np.linalg.norm(coils.real, axis=0) + 1j * np.linalg.norm(coils.imag, axis=0)
    image = slice_of(coil_combination="paper").image
    np.testing.assert_allclose(image, expected / abs(expected).max(), atol=1e-5)


def test_coils_and_phase_are_kept_upright_on_one_scale(tmp_path, slice_of):
    images = heads()
    path = write_fastmri(tmp_path / "a.h5", images, spacing=(3.0, 3.0))
    prepared = slice_of()
    coils = centre(to_images(stored(path, "kspace")), (64, 64))[:, ::-1] / 3e-4 / images[0].max()
    np.testing.assert_allclose(prepared.coil_images, coils, atol=0.01)
    np.testing.assert_allclose(abs(prepared.image), unit(images[0]), atol=0.01)
    assert (prepared.spacing, prepared.synthesised) == ((3.0, 3.0), False)


def test_a_narrow_scan_is_padded_and_not_stretched(tmp_path, slice_of):
    images = heads(0, 1, (256, 213))
    write_fastmri(tmp_path / "a.h5", images, 2, (512, 213), recon=(256, 256))
    expected = np.pad(unit(images[0]), [(0, 0), (22, 21)])
    np.testing.assert_allclose(abs(slice_of(matrix=256).image), expected, atol=0.01)


def test_oblong_pixels_become_square(tmp_path, slice_of):
    y, x = np.ogrid[-32:32, -16:16]
    blob = np.exp(-(y**2 + (2 * x) ** 2) / 100)
    write_fastmri(tmp_path / "a.h5", blob[None], None, spacing=(1.0, 2.0))
    prepared = slice_of()
    assert prepared.spacing == (1, 1)
    np.testing.assert_allclose(abs(prepared.image), np.exp(-(y**2 + y.T**2) / 100), atol=1e-3)


@pytest.mark.parametrize(("matrix", "first", "last"), [(256, 30, 224), (320, 62, 256), (64, 0, 63)])
def test_zero_padding_stays_unmeasured_and_empty(tmp_path, slice_of, matrix, first, last):
    write_m4raw(tmp_path, heads(0, 1, (256, 256)))
    prepared = slice_of(matrix=matrix)
    assert np.flatnonzero(prepared.measured).tolist() == list(range(first, last + 1))
    assert abs(to_kspace(prepared.image)[:, ~prepared.measured]).max(initial=0) < 1e-5
    assert prepared.spacing == (240 / matrix, 240 / matrix)
    assert abs(prepared.image).argmax() // matrix < matrix / 2


def test_m4raw_repetitions_are_one_subject(tmp_path, catalog_of):
    for seed, (subject, contrast) in enumerate([(3, "T1"), (3, "T1"), (3, "FLAIR"), (4, "T2")]):
        write_m4raw(tmp_path, heads(seed, 1), f"202206120{subject}", contrast, seed + 1)
    catalog = catalog_of()
    assert catalog.subjects["test"] == 2
    assert "M4Raw scans (FLAIR, T1, T2)" in catalog.description


def test_fastmri_subjects_come_from_the_header(tmp_path, catalog_of):
    for seed, patient in enumerate(["f00d", np.bytes_("f00d"), "beef"]):
        write_fastmri(tmp_path / f"{seed}.h5", heads(seed, 1), patient=patient)
    assert catalog_of().subjects["test"] == 2


def test_the_phase_axis_can_be_the_other_one(tmp_path, slice_of):
    write_fastmri(tmp_path / "a.h5", heads(), None, (64, 64))
    turned = slice_of(phase_axis="vertical").image
    np.testing.assert_allclose(turned.T[::-1], slice_of().image, atol=1e-5)


def test_a_slab_holds_the_neighbours_with_the_middles_phase(tmp_path, slice_of):
    images = heads(0, 5)
    write_fastmri(tmp_path / "a.h5", images)
    prepared = slice_of(height=(0.5, 0.5), slab_mm=4)
    assert prepared.slab_step == 5
    np.testing.assert_array_equal(prepared.slab[1], prepared.image)
    expected = images[1:4] / images[2].max() * np.exp(1j * np.angle(prepared.image))
    np.testing.assert_allclose(prepared.slab, expected, atol=0.01)


def test_measured_kspace_keeps_its_phase(tmp_path, slice_of, real_data):
    kspace = loadmat(real_data / "raw-samples/larson/se_t1_sag_data.mat")["data"]
    write_kspace(tmp_path / "a.h5", kspace[None])
    expected = to_images(kspace)
    np.testing.assert_allclose(slice_of(matrix=256).image, expected / abs(expected).max(), 0, 1e-5)
