"""Spin echoes from a simulator that shares no code with ours."""

from dataclasses import replace

import h5py
import joblib
import numpy as np
import pytest
import torch

from benchmarks import measured, spin_echo
from mocobench import Motion, Result, Scan, UserError, correct, read
from mocobench.cli import main
from mocobench.physics.coils import ring_maps
from mocobench.physics.geometry import relative_poses
from mocobench.rigid import Reach, correction, estimate_motion, with_poses
from mocobench.rigid.fit import Fit
from mocobench.rigid.measurement import Measurement
from mocobench.rigid.shots.aliases import guess_aliases, try_aliases, unwind
from mocobench.tracks.simulated.forward_model import ForwardModel
from tests.helpers import phantom, phantom_case
from tests.scan_files import write_kspace

PIXEL = 1.7


def record(seed=0, shots=8, coils=6, head=None, **motion):
    return spin_echo.acquire(
        abs(phantom(128).image) if head is None else head, PIXEL, seed, shots, coils, **motion
    )


def without_order(recording):
    return Scan.from_kspace(recording.kspace, (PIXEL, PIXEL))


def in_order(recording, shots=8):
    return Scan(torch.from_numpy(recording.kspace), torch.arange(128) % shots, (PIXEL, PIXEL))


def truth(recording):
    return (torch.from_numpy(part).float() for part in (recording.poses, recording.phases))


def psnr(image, recording):
    return spin_echo.psnr(image.abs().numpy(), recording.reference)


def assert_as_good_as_known(recording):
    scan = without_order(recording)
    result = estimate_motion(scan, None, Reach())
    assert psnr(result.image, recording) > psnr(scan.image(), recording) + 12
    assert (
        psnr(result.image, recording) > psnr(with_poses(scan, *truth(recording)), recording) - 1.5
    )
    np.testing.assert_allclose(result.poses, recording.poses, atol=0.3)


@pytest.mark.parametrize(("seed", "shots"), [(0, 8), (1, 16), (2, 11)])
def test_large_moves_with_shot_phases_are_found_without_the_order(seed, shots):
    assert_as_good_as_known(record(seed, shots, reach=10, shot_phase=0.3))


@pytest.mark.parametrize("shots", [12, 32])
def test_it_holds_on_measured_coils_and_phase(real_data, shots):
    image, maps = measured.separate(measured.workshop(real_data))
    assert_as_good_as_known(record(0, shots, maps, image, reach=10, shot_phase=0.3))


def test_known_poses_are_not_taken_to_repeat_because_lines_are_missing():
    lines = torch.arange(16)
    poses = (lines >= 8)[:, None] * torch.ones(3)
    groups = correction._groups(poses, lines % 4 == 0)
    assert not set(groups[:8:4].tolist()) & set(groups[8::4].tolist())


def test_guessed_shots_that_explain_nothing_give_way_to_single_lines():
    case = phantom_case(matrix=96, resampling="exact")
    guessed = replace(case.scan, shots=torch.arange(96) % 2, order_known=False)
    result = estimate_motion(guessed, None, Reach())
    assert torch.equal(result.shots, case.scan.shots)
    assert torch.equal(result.image, estimate_motion(case.scan, None, Reach()).image)


def test_phases_alone_are_mended_and_move_nothing():
    recording = record(shot_phase=1)
    result = estimate_motion(without_order(recording), None, Reach())
    assert psnr(result.image, recording) > psnr(in_order(recording).image(), recording) + 15
    assert result.poses.abs().max() < 0.1


@pytest.mark.parametrize("shots", [1, 2, 16, 64])
def test_a_still_scan_is_unchanged_whatever_shots_it_is_said_to_have(shots):
    scan = in_order(record(), shots)
    assert torch.equal(estimate_motion(scan, None, Reach()).image, scan.image())


LINES = torch.arange(96)
SPARSE = (LINES % 2 == 0) | ((LINES - 48).abs() < 10)
UNEVEN = {
    "partial Fourier": torch.where(LINES >= 24, LINES % 8, -1),
    "undersampled": torch.where(SPARSE, SPARSE.cumsum(0) % 8, -1),
    "mirrored": (LINES - 48).abs() % 8,
}


@pytest.mark.parametrize("shots", UNEVEN.values(), ids=list(UNEVEN))
def test_shots_need_not_be_evenly_spaced(shots, seeded):
    head, poses = phantom(96), (6 * torch.rand(4, 3) - 3)[shots // 2]
    poses = relative_poses(poses, poses[48]) * (shots >= 0)[:, None]
    model = ForwardModel(Motion(poses), ring_maps(8, (96, 96)), shots >= 0, head.spacing)
    kspace = model.forward(torch.from_numpy(head.image)[None])
    kspace += 0.005 * torch.randn_like(kspace) * (shots >= 0)
    found = estimate_motion(Scan(kspace, shots, head.spacing), None, Reach()).poses
    torch.testing.assert_close(found, poses, atol=0.2, rtol=0)


def test_a_shot_that_no_pose_explains_counts_as_little_as_a_missing_one():
    recording, other_slice = (
        record(0, 16, head=x, reach=2) for x in (None, abs(phantom(128).image).T)
    )
    scan, is_spoilt = in_order(recording, 16), torch.arange(128) % 16 == 7
    spoilt = replace(scan, kspace=in_order(other_slice).kspace.where(is_spoilt, scan.kspace))
    without = Scan(scan.kspace * ~is_spoilt, scan.shots.masked_fill(is_spoilt, -1), scan.spacing)
    mended, best = (estimate_motion(x, None, Reach()).image for x in (spoilt, without))
    assert psnr(mended, recording) > psnr(best, recording) - 2


@pytest.mark.parametrize(("judge", "coils"), [("phases", 6), ("trials", 6), ("trials", 1)])
def test_a_shift_that_folds_alike_is_undone(judge, coils):
    recording = record(coils=coils, reach=3)
    fit = Fit(Measurement.of(in_order(recording)))
    fit.poses, lines = next(truth(recording)), torch.arange(128)
    wrong = (fit.poses == fit.poses[4]).all(1)
    fit.poses[wrong, 2] += 128 * PIXEL / 8
    fit.phases = wrong * 2 * torch.pi * (lines - 64) / 8
    fit.improve(4, heat=0.02)
    if judge == "phases":
        fit = guess_aliases(fit)
    else:
        fit = try_aliases(fit)
        assert try_aliases(fit) is None
    np.testing.assert_allclose(fit.poses, recording.poses, atol=1e-3)


def test_phases_that_wind_round_stand_for_a_shift_of_head_and_coils():
    recording = record(reach=3)
    fit = Fit(Measurement.of(in_order(recording)))
    fit.poses = next(truth(recording))
    assert unwind(fit) is None
    fit.poses = fit.poses + torch.tensor([0, 0, 128 * PIXEL / 8])
    fit.phases = 2 * torch.pi * (torch.arange(128) - 64) / 8
    np.testing.assert_allclose(unwind(fit).poses, recording.poses, atol=1e-3)


def test_other_slices_lend_their_poses_where_a_search_fails():
    recording = record(1, 16, reach=10)
    scan, poses = in_order(recording, 16), next(truth(recording))
    other = Result(scan.image(), poses, shots=scan.shots)
    misleading = replace(other, poses=poses.flip(0))
    alone, helped = (
        estimate_motion(scan, None, Reach(0.1, 0.1), x) for x in ([], [misleading, other])
    )
    assert psnr(helped.image, recording) > psnr(alone.image, recording) + 8


def test_a_stack_is_corrected_alike_on_any_number_of_cores(project, monkeypatch):
    head = abs(phantom(128).image)
    recordings = [record(head=x, coils=4, reach=3) for x in (head, head[::-1])]
    write_kspace("scan.h5", np.stack([0 * recordings[0].kspace, *(x.kspace for x in recordings)]))
    main(["correct", "scan.h5", "-o", "out.h5"])
    monkeypatch.setattr(joblib, "cpu_count", lambda: 1)
    blank, *results = correct(list(read("scan.h5")))
    assert blank.action == "left as it was: it is blank"
    with h5py.File("out.h5") as file:
        for written, result, recording in zip(
            file["reconstruction"][1:], results, recordings, strict=True
        ):
            np.testing.assert_allclose(written, result.image.abs(), atol=1e-5)
            assert psnr(result.image, recording) > psnr(in_order(recording).image(), recording) + 10


def test_a_stack_holds_only_scans():
    with pytest.raises(UserError, match="Give a Scan for every slice"):
        correct([in_order(record()), np.ones((4, 4))])
