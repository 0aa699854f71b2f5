"""The rivals on images, held to their papers' formulas and to a problem that shares no code."""

from dataclasses import replace
from itertools import pairwise
from statistics import fmean

import pytest
import torch

from methods import cyclegan, dr2, pix2pix, res_diffusion, stacked_unet
from mocobench import Case, Scan, Training, UserError
from mocobench.plugins.discovery import find_method
from mocobench.plugins.method import Method
from tests.helpers import psnr

DRAWS = (1, 1, 400, 400)


@pytest.mark.parametrize(("method", "millions"), [(pix2pix, 54.41), (cyclegan, 2 * 11.37)])
def test_a_generator_has_as_many_weights_as_the_published_one(method, millions):
    with torch.device("meta"):
        count = sum(weight.numel() for weight in method.network().parameters())
    assert count / 1e6 == pytest.approx(millions, rel=1e-3)


@pytest.mark.parametrize(("before", "eta"), list(pairwise(res_diffusion.ETAS)))
def test_a_step_back_of_the_residual_diffusion_lands_on_its_forward_process(before, eta):
    x, y = torch.full(DRAWS, 1.0), torch.full(DRAWS, 9.0)
    earlier = res_diffusion.step_back(res_diffusion.shifted(x, y, eta, 2), x, eta, before, 2)
    assert earlier.mean() == pytest.approx(1 + 8 * before, abs=0.02)
    assert earlier.std() == pytest.approx(2 * before**0.5, abs=0.02)


@pytest.mark.parametrize("t", [2, 23, 100])
def test_a_step_back_of_dr2_lands_on_its_forward_process(t):
    x, prior = torch.full(DRAWS, 0.7), dr2.Prior(None, 100)
    signal = prior.signals[t - 1]
    earlier = prior.step_back(dr2.noised(x, prior.signals[t], torch.randn(DRAWS)), x, t)
    assert earlier.mean() == pytest.approx(0.7 * signal**0.5, abs=0.01)
    assert earlier.var() == pytest.approx(1 - signal, rel=0.02)


def test_dr2_refuses_steps_that_its_prior_does_not_have():
    with pytest.raises(UserError, match="up to 100"):
        dr2.correct(striped(0).scan, dr2.Prior(None, 100), stop=90)


def striped(number, still=None):
    """Flat blocks under a ripple, and as the reference those of pair `still`."""
    random = torch.Generator().manual_seed(number)
    blocks = 0.3 + torch.rand(2, 4, generator=random).kron(torch.ones(8, 8))
    ripple = 0.08 * torch.sin(1.6 * torch.arange(32) + 7 * torch.rand(1, generator=random))
    kspace = torch.fft.fftshift(torch.fft.fft2(torch.fft.ifftshift(blocks + ripple), norm="ortho"))
    reference = blocks if still is None else striped(still).reference
    return Case(Scan.from_kspace(kspace[None]), reference, None, "", "", "made up")


SMALL = {"lean": [16], "optimiser": "muon", "batch_size": 4, "learning_rate": 0.01}
CRITIC = {"critic_channels": 16, "critic_halvings": 1, "critic_rate": 0.01}
LEARNERS = {
    "unet": {"train_steps": 60},
    "stacked_unet": {"train_steps": 60},
    "pix2pix": {"train_steps": 60} | CRITIC,
    "res_diffusion": {"train_steps": 150},
    "cyclegan": {"train_steps": 200, "identity_weight": 10, "cycle_weight": 3} | CRITIC,
    "dr2": {"train_steps": 150, "noisiest": 3, "stop": 3, "span": 0, "samples": 8},
}


@pytest.mark.parametrize("name", LEARNERS)
def test_each_learns_to_remove_a_ripple(name):
    method = Method(find_method(name), SMALL | LEARNERS[name])
    sees_pairs = method.declaration.learns_from == "pairs"
    method.train(Training(lambda n: striped(n, None if sees_pairs else 1000 + n), 0, reuse=8), 0)
    gains = [
        psnr(method.correct(case.scan, 0).image, case.reference)
        - psnr(case.scan.image(), case.reference)
        for case in map(striped, range(5000, 5004))
    ]
    assert min(gains) > 0
    assert fmean(gains) > 2


@pytest.mark.parametrize(("kind", "name"), [("neighbours", "next"), ("contrast", "contrast")])
def test_the_cascade_uses_its_priors_on_any_scale(kind, name):
    model = stacked_unet.network(companions=kind, channels=4, poolings=1).eval()
    scan, prior = striped(0).scan, striped(1).reference
    alone, helped, brighter = (
        stacked_unet.restored(
            scan, lambda x, given=given: model(model.with_priors(x[0, 0], given)[None])
        )
        for given in (replace(scan, companions=c) for c in ({}, {name: prior}, {name: 1e4 * prior}))
    )
    assert not torch.allclose(alone, helped)
    torch.testing.assert_close(helped, brighter)
