"""The scans here come from a simulator that shares no code with ours, or from scanners."""

from pathlib import Path

import h5py
import nibabel
import numpy as np
import pytest

from benchmarks import harm, measured
from benchmarks.spin_echo import acquire, centred, move
from mocobench.cli import main
from mocobench.data.cataloguing import build_catalog
from mocobench.data.prepare import prepare_slices
from mocobench.data.settings import DataSettings
from tests.helpers import phantom, phantom_case
from tests.scan_files import heads, write_kspace, write_nifti

UNCHANGED = "left as it was: no evidence of motion"


def spin_echo(seed=0, shots=8, coils=4, **motion):
    head = phantom(128)
    return acquire(abs(head.image), 1.0, seed, shots, coils, **motion)[:2]


def assert_unchanged(kspace):
    image, action = harm.corrected(kspace)
    assert action == UNCHANGED
    np.testing.assert_array_equal(image, harm.corrected(kspace, "corrupted")[0])


@pytest.mark.parametrize(("seed", "shots", "coils"), [(0, 8, 4), (1, 16, 4), (2, 16, 1), (3, 8, 1)])
def test_a_still_spin_echo_is_unchanged(seed, shots, coils):
    assert_unchanged(spin_echo(seed, shots, coils)[0])


@pytest.mark.parametrize("read", measured.MEASURED)
def test_measured_still_kspace_is_unchanged(read, real_data):
    assert_unchanged(read(real_data))


@pytest.mark.parametrize(("shots", "coils"), [(8, 4), (16, 4), (8, 1)])
def test_a_moving_spin_echo_is_corrected_in_its_own_shots(shots, coils):
    kspace, reference = spin_echo(1, shots, coils, reach=3)
    assert f"in {shots} interleaved shots found from the data" in harm.corrected(kspace)[1]
    assert harm.gain(kspace, reference) > 8


def test_a_faint_pattern_of_another_length_is_not_taken_for_the_shots():
    kspace = phantom_case("multishot", matrix=128).scan.kspace.numpy()
    assert "in 8 interleaved shots" in harm.corrected(kspace)[1]


@pytest.mark.parametrize("motion", [{"reach": 0.2}, {"reach": 10}, {"shot_phase": 0.1}])
def test_motion_that_is_too_small_too_large_or_none_does_no_harm(motion):
    assert harm.gain(*spin_echo(**motion)) > -0.5


def test_small_motion_of_a_real_head_outweighs_the_errors_of_its_correction(real_data):
    settings = DataSettings(folder=real_data / "open-ms", split=(3, 1, 2), matrix=256)
    heads = dict(prepare_slices(build_catalog(settings, 0), "train", [0, 5, 7]))
    for trap, (index, seed, shots, reach, least) in {
        "shots wander off from the central one": (0, 100, 32, 0.3, -0.5),
        "shifts are invented near the centre": (5, 134, 256, 2, 8),
        "lines at a change of echo misfit": (5, 135, 16, 0.15, 1),
        "only the poses show the shots": (7, 142, 32, 0.3, 1),
    }.items():
        head = heads[index]
        scan = acquire(abs(head.image), head.spacing[0], seed, shots, 1, reach)
        assert harm.gain(*scan[:2]) > least, trap


@pytest.mark.parametrize(
    ("lines", "pose", "least"),
    [(slice(25, 28), (5, 3, -4), -0.5), (slice(72, None), (0, 0, 2), 10)],
)
def test_a_move_in_measured_kspace_brings_no_invented_drift(lines, pose, least, real_data):
    kspace = measured.flash(real_data)
    reference, _ = harm.corrected(kspace, "corrupted")
    moved = np.stack([move(coil, np.array(pose), 1) for coil in centred(np.fft.ifft2, kspace)])
    kspace[..., lines] = centred(np.fft.fft2, moved)[..., lines]
    assert harm.gain(kspace, reference) > least


def test_it_says_what_was_done_to_each_slice(project, capsys):
    moving = phantom_case(matrix=96, resampling="exact").scan.kspace.numpy()
    still = phantom_case("still", matrix=96).scan.kspace.numpy()
    write_kspace("scan.h5", np.stack([still, moving, 0 * still]))
    main(["correct", "scan.h5", "-o", "out.h5"])
    first, second, third = capsys.readouterr().out.splitlines()
    assert (first, third) == (f"Slice 0: {UNCHANGED}.", "Slice 2: left as it was: it is blank.")
    assert second.startswith("Slice 1: changed by Rigid, on ")
    assert second.endswith("mm, taken as acquired line by line.")


@pytest.mark.parametrize("source", ["scan.h5", "scan.nii"])
def test_a_network_that_knows_only_the_phantom_redraws_nothing(source, smoke, project):
    write_kspace("scan.h5", spin_echo(reach=3)[0][None])
    write_nifti("scan.nii", heads())
    with pytest.raises(SystemExit, match=r"has seen only the phantom.*data=FOLDER"):
        main(["correct", source, "-o", "out.h5", "--method", "unet", "--run", str(smoke)])
    assert not Path("out.h5").exists()


def test_a_detectors_word_alone_changes_no_slice(smoke, project):
    write_kspace("scan.h5", np.stack([spin_echo()[0], spin_echo(1, reach=3)[0]]))
    main(["correct", "scan.h5", "-o", "out.h5", "--method", "ddo_in", "--run", str(smoke)])
    main(["correct", "scan.h5", "-o", "plain.h5", "--method", "corrupted"])
    with h5py.File("out.h5") as result, h5py.File("plain.h5") as plain:
        still, moving = result["actions"].asstr()
        assert still == UNCHANGED
        assert moving.endswith("outside the model of DDO-IN (interleaved shots)")
        np.testing.assert_array_equal(result["reconstruction"], plain["reconstruction"])


def test_a_nifti_keeps_its_negative_values_and_loses_its_text(project):
    source = nibabel.load(write_nifti("plain.nii", 900 * heads() - 20))
    for field in ("descrip", "db_name", "aux_file", "intent_name", "data_type"):
        source.header[field] = b"Secret"
    source.header.extensions.append(nibabel.nifti1.Nifti1Extension("comment", b"Secret"))
    source.to_filename("scan.nii")
    main(["correct", "scan.nii", "-o", "out.nii", "--method", "corrupted"])
    np.testing.assert_allclose(nibabel.load("out.nii").get_fdata(), source.get_fdata(), atol=1e-2)
    assert b"Secret" in Path("scan.nii").read_bytes()
    assert b"Secret" not in Path("out.nii").read_bytes()


def test_an_image_that_is_much_negative_is_no_magnitude(project):
    write_nifti("scan.nii", heads() - heads().mean())
    with pytest.raises(SystemExit, match=r"scan\.nii: Much of it is negative"):
        main(["correct", "scan.nii", "-o", "out.nii", "--method", "corrupted"])
