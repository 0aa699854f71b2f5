import pytest
import torch

from mocobench.physics.fourier import ifft
from mocobench.plugins.contract import sample_case
from mocobench.rigid.prior import FILLING, FOCUSING, Prior, smooth
from tests.helpers import assert_adjoint, random_complex


@pytest.mark.parametrize("emphasis", [FILLING, FOCUSING])
def test_the_gradient_is_symmetric_and_positive(emphasis):
    prior = Prior(random_complex(24, 31), 0.01, emphasis)

    def gradient(parts):
        return torch.view_as_real(prior.gradient(torch.view_as_complex(parts)))

    left, right = torch.randn(2, 24, 31, 2)
    assert_adjoint(gradient, gradient, left, right)
    assert (left * gradient(left)).sum() > 0


def test_smoothing_is_symmetric_and_keeps_the_mean():
    left, right = random_complex(2, 24, 31)
    assert_adjoint(lambda image: smooth(image, 2), lambda image: smooth(image, 2), left, right)
    torch.testing.assert_close(smooth(left, 2).mean(), left.mean())


def test_ghosts_raise_the_energy():
    images = (ifft(sample_case(moves=moves).scan.kspace[0]) for moves in (False, True))
    still, moved = (Prior(image, 3e-5, FOCUSING).energy() for image in images)
    assert moved > still + 0.2
