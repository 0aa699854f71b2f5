import numpy as np
import pytest
import torch

from mocobench import UserError, simulate
from tests.helpers import phantom, phantom_case, relative_error, scenario


def magnitudes():
    return 700 * np.abs(phantom().image)


def test_it_gives_the_case_that_a_run_gives():
    still, expected = phantom(), phantom_case("heavy", seed=3)
    case = simulate(50 * still.image, "heavy", seed=3, spacing=still.spacing, noise=0.004)
    assert torch.equal(case.motion.poses, expected.motion.poses)
    assert relative_error(case.scan.kspace / 50, expected.scan.kspace) < 1e-5


def test_a_magnitude_gets_a_smooth_phase_and_noise_relative_to_its_peak():
    case = simulate(magnitudes(), "still")
    assert relative_error(case.reference.abs(), magnitudes()) < 1e-6
    head = case.reference.abs() > 100
    steps = (case.reference[1:] * case.reference[:-1].conj()).angle()[head[1:] & head[:-1]]
    assert 0.003 < steps.abs().max() < 0.3
    noise = (case.scan.image() - case.reference).real.std()
    assert noise == pytest.approx(0.004 * 700, rel=0.05)


def test_a_complex_image_keeps_its_phase_and_brings_its_own_noise():
    assert relative_error(simulate(phantom().image, "still").scan.image(), phantom().image) < 1e-4


def test_settings_stand_in_for_a_name_and_the_seed_draws_the_motion():
    named = simulate(magnitudes(), "steps", seed=np.int64(1), coils=2)
    spelt = simulate(magnitudes(), {"trajectory": "steps", "coils": 2}, seed=1)
    assert torch.equal(named.scan.kspace, spelt.scan.kspace)
    assert simulate(magnitudes(), scenario("steps", coils=2), seed=1).identity == named.identity
    assert named.identity == spelt.identity != simulate(magnitudes(), "steps", coils=2).identity
    assert not torch.equal(named.motion.poses, simulate(magnitudes(), "steps").motion.poses)


@pytest.mark.parametrize("name", ["heavy", "drift", "multishot", "pulsation", "measured"])
def test_an_odd_oblong_image_keeps_its_shape(name):
    case = simulate(magnitudes()[:51], name, spacing=(3, 3.5))
    assert (case.scan.shape, case.scan.spacing) == ((51, 64), (3, 3.5))
    assert 0.005 < relative_error(case.scan.image(), case.reference) < 0.9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scenario": "hevy"}, "Did you mean 'heavy'"),
        ({"scenario": {"rotation": 2}}, "trajectory: Field required"),
        ({"rotaton": 2}, "Did you mean 'rotation'"),
        ({"rotation": -2}, "rotation is -2"),
        ({"scenario": "nodding"}, "needs the neighbouring slices"),
        ({"seed": -1}, "whole number"),
        ({"spacing": (1, 2, 3)}, "one or two pixel sizes"),
        ({"spacing": 0}, "one or two pixel sizes"),
    ],
)
def test_a_bad_setting_is_named(options, message):
    with pytest.raises(UserError, match=message):
        simulate(magnitudes(), **options)


def test_a_standardised_image_is_refused():
    with pytest.raises(UserError, match="Much of the image is negative"):
        simulate(magnitudes() - magnitudes().mean())
