from dataclasses import replace

import numpy as np
import pytest
import torch

import mocobench
from mocobench.config import load_settings
from mocobench.core.case import Case
from mocobench.core.scan import Scan
from mocobench.errors import UserError
from mocobench.physics.coils import ring_maps
from mocobench.physics.fourier import fft
from mocobench.reporting.case_arrays import CaseArrays
from mocobench.tracks.simulated.simulate import simulate
from tests.helpers import phantom, phantom_case, relative_error, scenario


def three_bands():
    """Rows of dark, typical and bright tissue, with random phase."""
    levels = np.repeat([0.05, 0.3, 1], [4, 24, 4])[:, None]
    image = levels * np.exp(2j * np.pi * np.random.default_rng(0).random((32, 32)))
    return replace(phantom(32), image=image.astype(np.complex64))


@pytest.mark.parametrize(
    ("contrast", "t2"),
    [("T2", [90, 90, 1500]), ("T1", [1500, 90, 90]), ("FLAIR", [1500, 90, 90])],
)
def test_each_tissue_decays_at_its_own_rate_from_the_central_echo(contrast, t2):
    still = replace(three_bands(), contrast=contrast)
    motion = scenario("decay", trajectory="still", coils=1, noise=0, shots=4, centre_echo=0.3)
    kspace = simulate(still, motion, 0).scan.kspace[0]
    times = 20 * np.repeat([6, 7, 0, 1, 2, 3, 4, 5], 4) - 40
    gains = torch.from_numpy(np.exp(-times / np.repeat(t2, [4, 24, 4])[:, None]))
    expected = fft(gains * fft(torch.from_numpy(still.image), (1,)), (0,))
    assert relative_error(kspace, expected) < 1e-5


def test_the_contrast_is_part_of_a_case_only_where_it_decays():
    for name, count in {"plain": 1, "decay": 2}.items():
        stills = (replace(phantom(32), contrast=contrast) for contrast in ("T1", "T2"))
        assert len({simulate(still, scenario(name), 0).identity for still in stills}) == count


@pytest.mark.parametrize(("share", "echo"), [(0, 0), (0.3, 2), (1, 7)])
def test_any_echo_can_lie_at_the_centre(share, echo):
    scan = phantom_case("decay", matrix=32, shots=4, centre_echo=share, order_known=True).scan
    assert scan.echoes[16] == echo
    assert scan.shots.tolist() == [line % 4 for line in range(32)]
    assert scan.echoes.view(8, 4).sort(0).values.T.tolist() == [list(range(8))] * 4


def test_a_still_spin_echo_differs_from_its_reference_by_noise_alone():
    clean, noisy = (phantom_case("still_spin_echo", shots=4, noise=noise) for noise in (0, 0.01))
    assert torch.equal(clean.reference, noisy.reference)
    assert relative_error(clean.scan.image().abs(), clean.reference.abs()) < 0.005
    assert relative_error(np.abs(phantom().image), clean.reference.abs()) > 0.02


def test_the_reference_has_no_motion_shot_phase_or_missing_line():
    at_rest = {"trajectory": "still", "shot_phase": 0}
    moving, still = (phantom_case("everything", matrix=32, **change) for change in ({}, at_rest))
    assert torch.equal(moving.reference, still.reference)
    sparse, full = (phantom_case("decay", shots=2, acceleration=n) for n in (2, 1))
    assert relative_error(sparse.reference, full.reference) < 0.1


def test_shot_phases_multiply_each_shot_on_every_coil_and_are_no_motion():
    plain, phased = (phantom_case("plain", noise=0, shots=64, shot_phase=s) for s in (0, 0.3))
    phases = phased.motion.phases
    assert relative_error(phased.scan.kspace, plain.scan.kspace * torch.exp(1j * phases)) < 1e-6
    assert phases.std() == pytest.approx(0.3, rel=0.25)
    assert torch.equal(phased.motion.states(), plain.motion.states())
    assert plain.motion.phases is None
    by_shot = phantom_case("shot_phase", shots=8, matrix=32).motion.phases.view(4, 8)
    assert by_shot.eq(by_shot[0]).all()
    assert by_shot[0].eq(0).tolist() == [True] + [False] * 7


def test_rough_phase_has_its_size_and_is_not_smooth():
    image = torch.from_numpy(phantom().image)
    reference = phantom_case("rough_phase").reference
    assert relative_error(reference.abs(), image.abs()) < 1e-6
    angles, weights = (reference * image.conj()).angle(), image.abs() / image.abs().sum()
    assert (weights * angles**2).sum().sqrt() == pytest.approx(0.4, rel=0.05)
    assert (weights * (angles - angles.roll(1, 0)) ** 2).sum().sqrt() > 0.1


def test_measured_phase_and_coils_are_kept():
    image = phantom().image
    coil_images = (ring_maps(3, image.shape) * torch.from_numpy(image)).numpy()
    raw = replace(phantom(), synthesised=False, coil_images=coil_images)
    case = simulate(raw, scenario("rough_phase"), 0)
    assert len(case.scan.kspace) == 3
    assert np.array_equal(case.reference, image)
    given = mocobench.simulate(image, "rough_phase", noise=0.01)
    assert relative_error(given.reference, image) < 1e-6


def test_coil_noise_has_the_stated_covariance():
    noisy, clean = (phantom_case("coil_noise", noise=noise) for noise in (0.01, 0))
    covariance = (noisy.scan.kspace - clean.scan.kspace).flatten(1).cov().abs() / 2
    levels, coils = covariance.diag().sqrt(), torch.arange(8)
    assert levels.square().mean().sqrt() == pytest.approx(0.01, rel=0.02)
    assert levels.max() / levels.min() == pytest.approx(2, rel=0.05)
    expected = 0.3 ** (coils[:, None] - coils).abs()
    assert (covariance / levels.outer(levels) - expected).abs().max() < 0.05


def test_within_a_shot_the_head_goes_steadily_from_the_last_pose_to_the_next():
    settings = {"shots": 4, "reference_pose": "rest", "order_known": True, "centre_echo": 0.2}
    sudden, gradual = (phantom_case(name, **settings) for name in ("plain", "within_shot"))
    in_time = (16 * gradual.scan.shots + gradual.scan.echoes).argsort()
    ends, poses = (case.motion.poses[in_time].view(4, 16, 3) for case in (sudden, gradual))
    progress = (poses[1:] - ends[:-1]) / (ends[1:] - ends[:-1])
    assert progress.diff(dim=1).min() >= 0
    assert progress.diff(dim=2).abs().max() < 1e-4
    assert -1e-5 < progress.min() < progress.max() < 1 + 1e-5
    assert len(poses.flatten(0, 1).unique(dim=0)) > 8


def test_excursions_end_near_rest_but_not_at_it():
    exact, near = (phantom_case("unsettled", coils=1, rest_error=(e, e)) for e in (0, 0.5))
    assert torch.equal(near.motion.poses[exact.mask], exact.motion.poses[exact.mask])
    started = exact.mask.cumsum(0) > 0
    assert torch.equal(near.mask, started)
    rests = near.motion.poses[started & ~exact.mask].unique(dim=0)
    assert len(rests) >= 5
    assert 0.4 < rests.abs().max() <= 0.5


def test_each_case_draws_its_shots_from_the_range():
    motion = scenario("plain", trajectory="still", coils=1, shots=(3, 5))
    counts = {int(simulate(phantom(32), motion, n).withheld_shots.max()) + 1 for n in range(20)}
    assert counts == {3, 4, 5}


def test_a_withheld_order_is_stored_for_the_report_and_not_in_the_scan(tmp_path):
    case, told = (phantom_case("spin_echo", acceleration=2, order_known=k) for k in (False, True))
    case.save(tmp_path / "case.h5")
    loaded, blind = Case.load(tmp_path / "case.h5"), Scan.from_kspace(told.scan.kspace)
    assert not loaded.scan.order_known
    for part in ("kspace", "shots", "echoes"):
        assert torch.equal(getattr(loaded.scan, part), getattr(blind, part))
    assert torch.equal(loaded.withheld_shots, told.scan.shots)
    assert torch.equal(loaded.motion.phases, told.motion.phases)
    in_time = CaseArrays.load(tmp_path / "case.h5").shots.argsort(kind="stable")
    assert np.array_equal(in_time, np.lexsort((told.scan.echoes, told.scan.shots)))


def test_the_preset_withholds_every_order_and_trains_on_two_kinds_of_scan():
    settings = load_settings({"preset": "clinical"})
    scenarios = [settings.motion[name] for name in settings.scenarios]
    assert not any(each.order_known for each in scenarios)
    assert len({each.for_training().model_dump_json() for each in scenarios}) == 2


@pytest.mark.parametrize(
    ("settings", "remedy"),
    [
        ({"shots": [32, 8]}, r"shots is \[32, 8\]: give a whole number from 1, or \[least, most\]"),
        ({"shots": 0}, r"^motion.steps.shots is 0: give a whole number[^\n]*$"),
        ({"centre_echo": 7}, "give a share from 0 to 1"),
        ({"echo_train_ms": 100}, "'order: interleaved' .* set it, or drop echo_train_ms"),
        ({"within_shot": True}, "drop within_shot"),
        ({"rest_error": [1, 1]}, "needs 'trajectory: excursions'"),
        ({"coils": 4, "noise_spread": 2, "noise_stage": "before"}, "set 'noise_stage: after'"),
    ],
)
def test_bad_settings_get_a_remedy(settings, remedy):
    with pytest.raises(UserError, match=remedy):
        load_settings({"motion": {"steps": settings}})
