"""ISMRMRD and twix files, against the k-space that was written into them."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import count

import h5py
import nibabel
import numpy as np
import pytest
import torch
import twixtools

import mocobench
from mocobench.data.results.writing import write_reconstruction
from mocobench.errors import UserError
from tests.helpers import relative_error
from tests.scan_files import centre, heads, receive, to_images, to_kspace, write_kspace
from tests.scanner_files import PIXEL, STEP, Readout, spin_echo, write_mrd, write_twix

SHOWN, ENCODED, COILS, SHOTS = (48, 40), (96, 48), 4, 6
IMAGES = heads(0, 3, SHOWN)
KSPACE = receive(IMAGES, COILS, ENCODED)
LINES = np.arange(ENCODED[1])


@pytest.fixture(params=[(write_mrd, "mrd"), (write_twix, "dat")], ids=["mrd", "twix"])
def write(request, tmp_path):
    writer, extension = request.param
    paths = (tmp_path / f"scan{number}.{extension}" for number in count())

    def write(readouts, encoded=ENCODED, shown=SHOWN, **header):
        return writer(next(paths), readouts, encoded, shown, **header)

    return write


def without_oversampling(kspace):
    return to_kspace(centre(to_images(kspace), (SHOWN[0], ENCODED[1])))


def assert_reads_as(path, kspace):
    read = np.stack([scan.kspace for scan in mocobench.read(path)])
    np.testing.assert_allclose(read, without_oversampling(kspace), atol=1e-5)


def plain(path, name="out.h5"):
    """The result of correcting nothing."""
    scans, target = mocobench.read(path), path.with_name(name)
    write_reconstruction(scans, np.stack([scan.image().abs() for scan in scans]), target)
    if name.endswith(".nii"):
        return nibabel.load(target)
    with h5py.File(target) as file:
        return file["reconstruction"][()]


def test_a_spin_echo_comes_with_its_order_and_without_oversampling(write):
    navigator = Readout(np.ones((COILS, 20)), line=24, flags=["navigator"])
    path = write([navigator, *spin_echo(KSPACE, SHOTS, LINES[::-1])])
    assert_reads_as(path, KSPACE)
    scans = mocobench.read(path)
    assert (scans.order_source, scans.spacing) == ("file", (PIXEL, PIXEL))
    for scan in scans:
        assert scan.order_known
        np.testing.assert_array_equal(scan.shots, LINES[::-1] % SHOTS)
        np.testing.assert_array_equal(scan.echoes, LINES[::-1] // SHOTS)
    assert relative_error(plain(path), IMAGES) < 0.01


def test_a_scan_reads_alike_in_fastmris_layout_given_its_shots(write, tmp_path):
    twin = write_kspace(tmp_path / "twin.h5", KSPACE, (SHOWN[0], ENCODED[1]), (PIXEL, PIXEL))
    recorded = mocobench.read(write(spin_echo(KSPACE, SHOTS)))[2]
    given = mocobench.read(twin, shots=SHOTS)[2]
    for name in ("kspace", "shots", "echoes", "spacing", "order_known"):
        np.testing.assert_array_equal(getattr(recorded, name), getattr(given, name))


def test_slices_are_read_from_several_threads_at_once(write):
    scans = mocobench.read(write(spin_echo(KSPACE, SHOTS)))
    with ThreadPoolExecutor(4) as pool:
        read = list(pool.map(scans.kspace, [1] * 100))
    assert all(torch.equal(kspace, scans.kspace(1)) for kspace in read)


def test_without_time_stamps_the_shots_come_from_the_order_in_the_file(write):
    readouts = [replace(readout, time=0) for readout in spin_echo(KSPACE, SHOTS)]
    np.testing.assert_array_equal(mocobench.read(write(readouts))[1].shots, LINES % SHOTS)
    readouts.sort(key=lambda readout: readout.line)
    assert mocobench.read(write(readouts)).order_source == "data"
    assert mocobench.read(write(readouts, echo_train=8)).order_source == "header"


@pytest.mark.parametrize("stated", [None, 24])
def test_partial_fourier_is_centred_even_if_the_header_is_wrong(write, stated):
    readouts = [
        replace(readout, line=readout.line - 12, samples=readout.samples[:, 20:], centre=28)
        for readout in spin_echo(KSPACE, SHOTS, LINES[12:])
    ]
    expected = KSPACE.copy()
    expected[..., :12] = expected[..., :20, :] = 0
    path = write(readouts, centre=stated or 12)
    assert_reads_as(path, expected)
    np.testing.assert_array_equal(mocobench.read(path)[0].measured, LINES >= 12)


def test_averages_are_averaged_and_reversed_readouts_turned(write):
    again = [
        replace(each, samples=each.samples[:, ::-1], flags=["reversed"], time=each.time + 10**5)
        for each in spin_echo(3 * KSPACE, SHOTS, average=1)
    ]
    path = write(spin_echo(KSPACE, SHOTS) + again)
    assert_reads_as(path, 2 * KSPACE)
    np.testing.assert_array_equal(mocobench.read(path)[0].shots, LINES % SHOTS)


def test_calibration_lines_among_the_others_are_used_as_they_are(write):
    is_central = np.abs(LINES - 24) <= 8
    kept = is_central | (LINES % 2 == 0)
    readouts = spin_echo(KSPACE, 4, LINES[kept])
    for readout in readouts:
        if is_central[readout.line]:
            readout.flags = ["calibration" if readout.line % 2 else "both"]
    assert_reads_as(write(readouts), KSPACE * kept)


def test_a_separate_reference_scan_unfolds_the_image_without_lending_its_contrast(write):
    other = receive(5 * IMAGES**0.3, COILS, ENCODED)[..., 16:80, 12:36]
    readouts = spin_echo(KSPACE, 4, LINES[::2])
    path = write(spin_echo(other, 24, flags=["calibration"]) + readouts)
    assert relative_error(plain(path), IMAGES) < 0.03
    assert mocobench.read(path)[0].shots.max() == 3
    with pytest.raises(UserError, match="no calibration lines"):
        mocobench.read(write(readouts))


def test_noise_is_whitened_and_the_result_keeps_its_scale_and_shading(write):
    random = np.random.default_rng(0)
    mixing = (np.eye(COILS) + 0.4j * random.normal(size=(COILS, COILS))) * [1, 3, 1, 0.5]

    def noise(*shape):
        return 1e-3 * np.einsum("cd,sdrp->scrp", mixing, random.normal(size=(*shape, 2)) @ [1, 1j])

    quiet = spin_echo(noise(1, COILS, 96, 40), 1, flags=["noise"])
    noisy = KSPACE + noise(*KSPACE.shape)
    path = write(quiet + spin_echo(noisy, SHOTS))
    clean = mocobench.read(write(quiet + spin_echo(KSPACE, SHOTS)))
    scans = mocobench.read(path)
    covariance = np.cov((scans[1].kspace - clean[1].kspace).flatten(1).numpy())
    np.testing.assert_allclose(covariance / covariance[0, 0], np.eye(COILS), atol=0.12)
    assert scans[1].kspace.norm() == pytest.approx(np.linalg.norm(KSPACE[1]), rel=0.01)
    assert relative_error(plain(path), IMAGES) < 0.03


def test_interleaved_slices_lie_where_the_scanner_put_them(write):
    order = [1, 2, 0]
    path = write(spin_echo(KSPACE[order], SHOTS, heights=STEP * np.array(order)))
    image = plain(path, "out.nii")
    assert relative_error(image.get_fdata(), IMAGES.T) < 0.01
    assert nibabel.aff2axcodes(image.affine) == ("A", "L", "S")
    np.testing.assert_allclose(image.affine @ [20, 24, 2, 1], [-10, -20, 2 * STEP, 1], atol=1e-4)
    assert b"Doe" not in path.with_name("out.nii").read_bytes()


def test_other_vendors_images_run_along_their_directions(tmp_path):
    path = write_mrd(tmp_path / "a.h5", spin_echo(KSPACE, SHOTS), ENCODED, SHOWN, vendor="GE")
    assert nibabel.aff2axcodes(plain(path, "out.nii").affine) == ("P", "R", "S")


def test_contrasts_follow_one_another(write):
    path = write(spin_echo(KSPACE, SHOTS) + spin_echo(KSPACE / 2, SHOTS, contrast=1))
    assert_reads_as(path, np.concatenate([KSPACE, KSPACE / 2]))
    expected = np.stack([IMAGES, IMAGES / 2]).T
    assert relative_error(plain(path, "out.nii").get_fdata(), expected) < 0.01


ONE = spin_echo(KSPACE[:1], 1)


@pytest.mark.parametrize(
    ("readouts", "trajectory", "message"),
    [
        (ONE, "radial", "non-Cartesian"),
        (ONE, "epi", "EPI"),
        ([replace(r, flags=["reversed"] * (r.line % 2)) for r in ONE], "cartesian", "EPI"),
        (ONE + [replace(r, partition=1) for r in ONE], "cartesian", "3D"),
        (ONE + ONE, "cartesian", "repeats its lines"),
        (ONE + [replace(r, slice=1) for r in ONE[:20]], "cartesian", "was stopped"),
        ([replace(r, flags=["noise"]) for r in ONE], "cartesian", "only noise"),
        ([replace(r, samples=r.samples * np.nan) for r in ONE], "cartesian", "NaN"),
        ([replace(r, samples=r.samples * 0) for r in ONE], "cartesian", "nothing but zeros"),
    ],
)
def test_what_would_give_a_wrong_image_is_refused(write, readouts, trajectory, message):
    with pytest.raises(UserError, match=f"scan0.*{message}"):
        mocobench.read(write(readouts, trajectory=trajectory))


@pytest.mark.parametrize("share", [0.1, 0.6, 0.99])
def test_a_file_that_was_cut_short_is_named(write, share):
    path = write(ONE)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(UserError, match=r"scan0.*cut short"):
        mocobench.read(path)


def test_a_pulseq_scan_that_counts_its_readouts_is_refused(tmp_path):
    counted = [replace(r, line=n) for n, r in enumerate(spin_echo(KSPACE[:1], SHOTS))]
    with pytest.raises(UserError, match="count readouts"):
        mocobench.read(write_twix(tmp_path / "a.dat", counted, ENCODED, sequence="pulseq"))


def test_a_folder_of_them_serves_a_run(write, tmp_path, catalog_of, slice_of):
    for seed, patient in enumerate(["Doe^Jane", "Doe^Jane", "Roe^Rick"]):
        write(spin_echo(receive(heads(seed, 3, SHOWN), COILS, ENCODED), SHOTS), patient=patient)
    write(ONE, trajectory="epi")
    write(ONE + spin_echo(KSPACE[:1], 1, contrast=1))
    (tmp_path / "register.dat").write_text("no scan")
    catalog = catalog_of()
    assert (len(catalog.entries), catalog.subjects["test"]) == (3, 2)
    assert "measured k-space" in catalog.description
    assert "EPI" in catalog.notes[1]
    assert "several contrasts" in catalog.notes[2]
    assert slice_of().coil_images.shape == (COILS, 64, 64)


@pytest.mark.parametrize("name", ["brain_flash.dat", "phantom_gre.dat"])
def test_real_twix_files_give_the_image_of_twixtools_own_mapping(real_data, tmp_path, name):
    (tmp_path / name).symlink_to(real_data / "scanner-files" / "twix" / name)
    mapped = twixtools.map_twix(str(tmp_path / name))[-1]["image"]
    mapped.flags.update(remove_os=name == "phantom_gre.dat", zf_missing_lines=False)
    coils = to_images(mapped[:].squeeze().transpose(1, 2, 0))
    (scan,) = mocobench.read(tmp_path / name)
    # The library's removal of oversampling has a scale of its own.
    ours, theirs = (np.linalg.norm(images, axis=0) for images in (to_images(scan.kspace), coils))
    assert relative_error(ours / ours.max(), theirs / theirs.max()) < 1e-4
    assert scan.order_known
    assert not scan.is_multishot


def test_a_real_undersampled_scan_has_its_air_bubble_on_top(real_data, tmp_path):
    path = tmp_path / "scan.h5"
    path.symlink_to(real_data / "scanner-files" / "ismrmrd" / "phantom_r3.h5")
    (scan,) = mocobench.read(path)
    assert (scan.kspace.shape, scan.measured.sum()) == ((14, 192, 144), 68)
    image = nibabel.as_closest_canonical(plain(path, "out.nii")).get_fdata()[..., 0]
    # The bubble dents the rim next to the body coil, where the bottle is brightest.
    assert np.unravel_index(image.argmax(), image.shape)[1] > 90
