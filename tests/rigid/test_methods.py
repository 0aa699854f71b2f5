from dataclasses import replace
from functools import cache

import pytest
import torch

from benchmarks.spin_echo import acquire
from mocobench import Scan, Skip
from mocobench.config import load_settings
from mocobench.data.cataloguing import build_catalog
from mocobench.data.prepare import prepare_slices
from mocobench.data.settings import DataSettings
from mocobench.evaluation.protocols import view_for_scoring
from mocobench.evaluation.settings import Scoring
from mocobench.plugins.discovery import find_method
from mocobench.plugins.method import Method
from mocobench.tracks.simulated.scenario import Scenario
from mocobench.tracks.simulated.simulate import simulate
from tests.helpers import random_complex

SCENARIOS = {
    "still": Scenario(trajectory="still"),
    "still coils": Scenario(trajectory="still", coils=4),
    "twitches": Scenario(
        trajectory="excursions", movements=(6, 6), rotation=10, reference_pose="rest"
    ),
    "steps": Scenario(trajectory="steps"),
    "drift": Scenario(trajectory="drift", order="centric"),
    "multishot": Scenario(trajectory="steps", movements=(7, 7), order="interleaved", coils=4),
    "undersampled": Scenario(trajectory="steps", acceleration=2, coils=4),
    "pulsation": Scenario(trajectory="periodic", movements=(8, 16)),
    "nodding": Scenario(trajectory="steps", through_plane=True),
}
PHANTOM = DataSettings(matrix=96, slab_mm=8)


@cache
def head(settings):
    ((_, still),) = prepare_slices(build_catalog(settings, 0), "validation", [0])
    return still


def make_case(scenario, settings=PHANTOM):
    return simulate(head(settings), SCENARIOS[scenario], seed=3)


def run(name, case, mask=None, device="cpu"):
    return Method(find_method(name), {}).correct(case.scan.to(device), 0, mask, case.motion)


def psnr(image, case):
    scoring = Scoring(protocol="masked", registration=True)
    view = view_for_scoring(image.abs(), case.reference.abs(), scoring)
    return float(-10 * (view.image - view.reference)[view.region].square().mean().log10())


def gain(result, case):
    return psnr(result.image, case) - psnr(case.scan.image(), case)


def test_recovers_twitches_as_well_as_with_the_true_poses():
    case = make_case("twitches")
    result = run("rigid", case, case.mask)
    errors = (result.poses - case.motion.poses)[case.mask].abs()
    assert (errors.median(0).values < 0.1).all()
    assert gain(result, case) > 10
    assert psnr(result.image, case) > psnr(run("known_motion", case).image, case) - 1


def test_repairs_a_mask_with_a_miss_and_a_false_alarm():
    case = make_case("twitches")
    middle = torch.arange(30, 70)
    miss, false_alarm = middle[case.mask[middle]][0], middle[~case.mask[middle]][20]
    mask = case.mask.clone()
    mask[miss], mask[false_alarm] = False, True
    assert torch.equal(run("rigid", case, mask).mask, case.mask)


@pytest.mark.parametrize("scenario", ["twitches", "steps", "drift", "multishot", "undersampled"])
def test_corrects_rigid_motion_without_a_mask(scenario):
    case = make_case(scenario)
    assert gain(run("rigid", case), case) > 6


def test_keeps_a_drift_too_slow_for_held_out_lines_to_show():
    settings = load_settings({"preset": "realistic"})
    ((_, still),) = prepare_slices(build_catalog(settings.dataset, 0), "validation", [1])
    case = simulate(still, settings.motion["drift"], seed=1)
    assert gain(run("rigid", case), case) > 10


def test_invents_no_drift_in_centric_order():
    offsets = torch.arange(128) - 64
    shots = (2 * offsets.abs() - (offsets < 0).long()).argsort().argsort()
    kspace = acquire(abs(head(DataSettings(matrix=128)).image), 1.7, 0, shots=128, coils=1).kspace
    scan = Scan(torch.from_numpy(kspace), shots)
    assert not Method(find_method("rigid"), {}).correct(scan, 0).poses.any()


@pytest.mark.parametrize("flagged", [False, True])
def test_a_useless_mask_is_the_same_as_none(flagged):
    case = make_case("steps")
    mask = torch.full_like(case.mask, flagged)
    assert torch.equal(run("rigid", case, mask).image, run("rigid", case).image)


def test_recovers_the_pose_of_every_shot():
    case = make_case("multishot")
    torch.testing.assert_close(run("rigid", case).poses, case.motion.poses, atol=0.1, rtol=0)


@pytest.mark.parametrize("scenario", ["still", "still coils"])
@pytest.mark.parametrize("false_alarms", [None, [], [5, 6, 47, 48, 60]])
def test_leaves_a_still_scan_as_it_is(scenario, false_alarms):
    case = make_case(scenario)
    mask = None
    if false_alarms is not None:
        mask = case.mask.clone()
        mask[false_alarms] = True
    result = run("rigid", case, mask)
    assert torch.equal(result.image, case.scan.image())
    assert not result.mask.any()
    assert not result.poses.any()


@pytest.mark.parametrize("scenario", ["pulsation", "nodding"])
def test_does_no_harm_where_the_motion_is_not_rigid_in_plane(scenario):
    case = make_case(scenario)
    assert gain(run("rigid", case), case) > -0.5
    with pytest.raises(Skip, match="not rigid and in-plane"):
        run("known_motion", case)


def test_drops_lines_that_no_pose_explains():
    case = make_case("still")
    mask = case.mask.clone()
    mask[60:63] = True
    kspace = torch.where(mask, 0.3 * random_complex(*case.scan.kspace.shape), case.scan.kspace)
    case = replace(case, scan=replace(case.scan, kspace=kspace))
    result = run("rigid", case, mask)
    assert torch.equal(result.mask, mask)
    assert not result.poses.any()
    assert gain(result, case) > 10


def test_line_rejection_ignores_the_masked_lines_and_needs_enough_others():
    case = make_case("twitches")
    assert gain(run("line_rejection", case, case.mask), case) > 6
    with pytest.raises(Skip, match="lines are clean"):
        run("line_rejection", case, torch.arange(len(case.mask)) > 10)


@pytest.mark.parametrize(("shape", "reason"), [((4, 32, 32), "blank"), ((1, 32, 8), "fewer than")])
def test_skips_a_scan_with_nothing_to_go_by(shape, reason):
    scan = Scan(torch.zeros(shape, dtype=torch.complex64), torch.arange(shape[2]))
    with pytest.raises(Skip, match=reason):
        Method(find_method("rigid"), {}).correct(scan, 0)


@pytest.mark.parametrize("scenario", ["twitches", "multishot"])
def test_makes_no_tensor_on_the_default_device(scenario):
    case, method = make_case(scenario), Method(find_method("rigid"), {})
    with torch.device("meta"):
        result = method.correct(case.scan, 0)
    assert gain(result, case) > 6


@pytest.mark.gpu
@pytest.mark.parametrize("scenario", ["twitches", "steps", "multishot"])
def test_a_gpu_does_as_well_as_the_cpu(scenario):
    case = make_case(scenario)
    on_cpu, on_gpu = (gain(run("rigid", case, device=device), case) for device in ("cpu", "cuda"))
    assert on_gpu > on_cpu - 1


def test_an_echo_train_that_starts_again_is_not_taken_for_motion(real_data):
    settings = load_settings({"preset": "clinical", "data": real_data / "open-ms"})
    ((_, still),) = prepare_slices(build_catalog(settings.dataset, 0), "train", [10])
    case = simulate(still, settings.motion["still_spin_echo"], seed=710)
    assert torch.equal(run("rigid", case).image, case.scan.image())


def test_corrects_twitches_of_a_real_head(real_data):
    settings = DataSettings(source="open-ms", folder=real_data / "open-ms", split=(3, 1, 2))
    case = make_case("twitches", settings)
    assert gain(run("rigid", case, case.mask), case) > 10
