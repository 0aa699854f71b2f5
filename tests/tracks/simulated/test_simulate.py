from dataclasses import replace

import numpy as np
import pytest
import torch

from mocobench.config import load_settings
from mocobench.core.case import Case
from mocobench.errors import UserError
from mocobench.physics.fourier import fft, ifft
from mocobench.physics.groups import line_groups
from mocobench.tracks.simulated.line_orders import assign_shots
from mocobench.tracks.simulated.simulate import simulate
from mocobench.tracks.simulated.trajectories import draw_trajectory
from tests.helpers import phantom, phantom_case, relative_error, scenario

SCENARIOS = {name: each for name, each in load_settings({}).motion.items() if not each.is_real}
NAMES = list(SCENARIOS)
CENTRED = [
    name
    for name, each in SCENARIOS.items()
    if each.reference_pose == "centre" and each.trajectory != "still"
]


@pytest.mark.parametrize(
    ("name", "fewest", "most", "share"), [("light", 6, 10, 0.12), ("heavy", 16, 20, 0.28)]
)
def test_the_papers_motion_has_its_counts_shares_and_amplitudes(name, fewest, most, share):
    motion, random = scenario(name), np.random.default_rng(0)
    poses = np.stack([draw_trajectory(motion, 320, random)[:, :3] for _ in range(300)])
    counts = [len(np.unique(scan[:, 0])) - 1 for scan in poses]
    assert (min(counts), max(counts)) == (fewest, most)
    assert poses.any(axis=2).mean() == pytest.approx(share, abs=0.01)
    assert np.abs(poses).max(axis=(0, 1)) == pytest.approx([10, 1.72, 1.72], rel=0.01)


def test_only_the_masked_lines_differ_from_the_reference():
    case = phantom_case()
    changed = (case.scan.kspace[0] - fft(case.reference)).abs().amax(dim=0) > 1e-5
    assert torch.equal(changed, case.mask)
    assert line_groups(case.mask).max() >= 4


@pytest.mark.parametrize("coils", [1, 4])
def test_no_motion_returns_the_input(coils):
    case = phantom_case("still", noise=0, coils=coils)
    assert not case.mask.any()
    assert relative_error(case.scan.image().abs(), np.abs(phantom().image)) < (
        1e-6 if coils == 1 else 0.01
    )


@pytest.mark.parametrize("name", NAMES)
def test_a_case_follows_from_its_seed_and_survives_storage(name, tmp_path):
    case = phantom_case(name, 1, 32)
    assert torch.equal(case.scan.kspace, phantom_case(name, 1, 32).scan.kspace)
    assert not torch.equal(case.scan.kspace, phantom_case(name, 2, 32).scan.kspace)
    case.save(tmp_path / "case.h5")
    loaded = Case.load(tmp_path / "case.h5")
    assert torch.equal(loaded.scan.kspace, case.scan.kspace)
    assert torch.equal(loaded.motion.states(), case.motion.states())
    assert loaded.scan.spacing == case.scan.spacing


@pytest.mark.parametrize("name", CENTRED)
def test_the_reference_pose_is_the_one_at_the_centre_of_kspace(name):
    case = phantom_case(name, matrix=32)
    assert case.mask.any()
    assert not case.mask[16]


def test_noise_comes_after_the_motion_and_only_for_magnitude_scans():
    noisy, clean = (phantom_case("steps", noise=noise) for noise in (0.01, 0))
    noise = torch.view_as_real(noisy.scan.kspace - clean.scan.kspace)
    assert noise[..., noisy.mask, :].std() == pytest.approx(0.01, rel=0.05)
    raw = simulate(replace(phantom(), synthesised=False), scenario("steps", noise=0.01), 0)
    assert torch.equal(raw.scan.kspace, clean.scan.kspace)


def test_ghosts_run_along_the_phase_axis():
    image = np.zeros((64, 64), np.complex64)
    image[28:36, 28:36] = 1
    case = simulate(replace(phantom(), image=image), scenario("light", noise=0), 0)
    error = (ifft(case.scan.kspace[0]) - case.reference).abs()
    assert error[:, :20].sum() > 1
    assert error[:20].sum() < 1e-3


def test_line_orders():
    def shots(**options):
        return assign_shots(scenario("steps", **options), np.arange(7) > 0).tolist()

    assert shots(order="linear") == [-1, 0, 1, 2, 3, 4, 5]
    assert shots(order="centric") == [-1, 3, 1, 0, 2, 4, 5]
    assert shots(order="interleaved", shots=3) == [-1, 0, 1, 2, 0, 1, 2]


def test_undersampling_keeps_every_other_line_and_the_centre():
    scan = phantom_case("undersampled").scan
    assert scan.measured.tolist() == [line % 2 == 0 or 20 <= line <= 44 for line in range(64)]
    assert not scan.kspace[..., ~scan.measured].any()


def test_lines_of_one_shot_share_a_pose_and_drift_gives_each_line_its_own():
    case = phantom_case("multishot", matrix=32)
    assert len(torch.column_stack([case.scan.shots, case.motion.poses]).unique(dim=0)) == 8
    assert len(phantom_case("drift", matrix=32).motion.poses.unique(dim=0)) == 32


def test_through_plane_motion_without_a_volume_says_so():
    with pytest.raises(UserError, match="needs the slices around"):
        simulate(phantom(), scenario("nodding"), 0)


@pytest.mark.gpu
@pytest.mark.parametrize("name", NAMES)
def test_a_gpu_simulates_the_same_case(name):
    still, motion = phantom(64, 20), scenario(name)
    on_cpu, on_gpu = (simulate(still, motion, 0, device) for device in ("cpu", "cuda"))
    assert relative_error(on_gpu.scan.kspace, on_cpu.scan.kspace) < 1e-4


def test_networks_scored_on_still_scans_learn_from_some_and_from_heads_that_return_to_rest():
    training = scenario("still").for_training()
    shares = np.array(
        [simulate(phantom(), training, seed).mask.float().mean() for seed in range(100)]
    )
    assert 0.15 < (shares == 0).mean() < 0.35
    assert shares.max() < 0.6


def test_a_simulated_scan_knows_its_order_and_echoes():
    scan = phantom_case("multishot", matrix=32).scan
    assert scan.order_known
    assert (8 * scan.echoes + scan.shots).tolist() == list(range(32))
    sparse = phantom_case("undersampled").scan
    assert torch.equal(sparse.echoes, sparse.measured.long() - 1)
