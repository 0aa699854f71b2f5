from pathlib import Path

import h5py
import numpy as np
import pytest
import torch

from mocobench import Result, Run, Scan, UserError, correct, read
from mocobench.cli import main
from tests.helpers import phantom_case, random_complex, relative_error
from tests.scan_files import heads, write_fastmri, write_nifti

GAIN = "def correct(scan, gain: float = 1, run: int = 0): return (gain + run) * scan.image()"


def test_a_method_is_named_or_given_as_a_file_with_its_parameters(project):
    scan, path = phantom_case().scan, project.add_method("gain", GAIN)
    elsewhere = project.add_method("other", GAIN, kind="ideas")
    for method in ("gain", path, "ideas/other.py", elsewhere):
        result = correct(scan, method, gain=np.float32(2), **{"correct.run": np.int64(1)})
        assert isinstance(result, Result)
        assert torch.equal(result.image, 3 * scan.image())


def test_kspace_may_be_an_array_and_is_left_as_it_was(project):
    project.add_method("spoiler", "def correct(scan): return scan.kspace.mul_(2)[0]")
    scan = phantom_case().scan
    kspace, shots = scan.kspace.numpy().astype(complex), scan.shots.numpy().astype(np.int16)
    for given in (scan, kspace, kspace[0], Scan(kspace, shots), Scan.from_kspace(kspace)):
        assert relative_error(correct(given, "spoiler").image, 2 * kspace[0]) < 1e-7
    assert np.array_equal(scan.kspace, kspace)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [(np.fft.fftshift, "in the corner"), (lambda _: phantom_case().reference, "holds images")],
)
def test_an_array_that_is_not_centred_kspace_is_refused(spoil, message):
    with pytest.raises(UserError, match=message):
        correct(spoil(phantom_case().scan.kspace.numpy()))


def test_only_an_unknown_order_is_inferred():
    scan = phantom_case("multishot", matrix=96, coils=4).scan
    inferred = correct(Scan.from_kspace(scan.kspace, scan.spacing), "corrupted")
    assert torch.equal(inferred.shots, scan.shots)
    stated = correct(Scan(scan.kspace, torch.arange(96)), "corrupted")
    assert stated.shots.tolist() == list(range(96))


def test_a_skipped_scan_comes_back_with_the_reason():
    scan = Scan.from_kspace(random_complex(2, 8, 8, 8))
    result = correct(scan, "rigid")
    assert result.action == "left as it was: it is not made for 3D scans"
    assert torch.equal(result.image, scan.image())


def test_a_phantom_network_takes_only_its_own_runs_cases(released):
    scan = phantom_case(matrix=82).scan
    with pytest.raises(UserError, match=r"has seen only the phantom.*unchecked=True"):
        correct(scan, "unet", run=released)
    assert correct(scan, "unet", run=released, unchecked=True).action == "changed by U-Net"


def test_a_runs_own_case_gets_the_models_of_its_scenario(smoke):
    run = Run(smoke)
    for method in ("unet", "af"):
        image = correct(run.case("heavy", "test-0001").scan, method, run=run).image
        assert relative_error(image.abs(), run.result(method, "heavy", "test-0001").image) < 1e-6


def test_a_detectors_word_alone_changes_nothing(released):
    scan = phantom_case("still", matrix=82).scan
    assert correct(scan, "af", run=released).action == "left as it was: no evidence of motion"


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        ("rigd", {}, "Did you mean 'rigid'"),
        ("nowhere.py", {}, "Cannot read .*nowhere.py"),
        (print, {}, "Give its name or its file"),
        ("rigid", {"rotaton": 1}, "Did you mean 'rotation'"),
        ("rigid", {"rotation": "far"}, "rotation is 'far'"),
        ("rigid", {"scenario": "heavy"}, "Name the run too"),
        ("unet", {}, "needs a trained network"),
        ("af", {}, "needs a trained network"),
        ("known_motion", {}, "needs the true motion"),
    ],
)
def test_what_cannot_run_is_named(method, options, message):
    with pytest.raises(UserError, match=message):
        correct(phantom_case().scan, method, **options)


def test_a_whole_case_is_not_taken_for_its_scan():
    with pytest.raises(UserError, match=r"Give its \.scan"):
        correct(phantom_case())


def test_a_trained_networks_shape_cannot_be_changed(released):
    with pytest.raises(UserError, match=r"Unknown parameter of correct\(\) in unet.py: 'channels'"):
        correct(phantom_case().scan, "unet", run=released, unchecked=True, channels=2)


def test_read_gives_the_slices_that_the_command_corrects(project):
    write_fastmri("scan.h5", heads(0, 3))
    scans = read("scan.h5")
    assert len(scans) == len(list(scans)) == 3
    assert torch.equal(scans[-1].kspace, scans[1:][1].kspace)
    with pytest.raises(IndexError):
        scans[3]
    main(["correct", "scan.h5", "-o", "out.h5", "--method", "corrupted"])
    images = torch.stack([correct(scan, "corrupted").image.abs() for scan in scans])
    with h5py.File("out.h5") as file:
        written = file["reconstruction"][()]
    start = (images.shape[-1] - written.shape[-1]) // 2
    assert np.array_equal(images[..., start : start + written.shape[-1]], written)


def test_a_magnitude_image_is_not_taken_for_raw_data(project):
    scan = read(Path(write_nifti("scan.nii", heads())))[0]
    with pytest.raises(UserError, match="rigid needs raw k-space"):
        correct(scan)
    with pytest.raises(UserError, match="Did you mean 'vertical'"):
        read("scan.nii", "vertcal")
