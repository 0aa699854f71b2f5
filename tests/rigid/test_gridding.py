import pytest
import torch

from mocobench.physics.fourier import centred_axis
from mocobench.rigid.gridding import Gridding
from tests.helpers import assert_adjoint, random_complex

SHAPES = [(32, 32), (21, 34)]


@pytest.mark.parametrize("shape", SHAPES)
def test_matches_a_direct_fourier_sum(shape):
    # Turned lines reach past the edge of k-space.
    points = 1.3 * (torch.rand(2, 300) - 0.5)
    images = random_complex(2, *shape)
    rows, columns = (
        torch.exp(-2j * torch.pi * torch.outer(axis, centred_axis(length)))
        for axis, length in zip(points, shape, strict=True)
    )
    direct = torch.einsum("ph,pw,chw->pc", rows, columns, images) / images[0].numel() ** 0.5
    assert (Gridding(points, shape).forward(images) - direct).norm() < 5e-3 * direct.norm()


@pytest.mark.parametrize("shape", SHAPES)
def test_adjoint(shape):
    gridding = Gridding(torch.rand(2, 300) - 0.5, shape)
    images, samples = random_complex(3, *shape), random_complex(300, 3)
    assert_adjoint(gridding.forward, gridding.adjoint, images, samples)
