from functools import partial

import pytest
import torch

from mocobench.physics.fourier import centred_axis
from mocobench.physics.gridding import FinufftGridding, Gridding
from tests.helpers import assert_adjoint, random_complex


@pytest.mark.parametrize(
    ("build", "shape", "error"),
    [
        (Gridding, (32, 32), 5e-3),
        (Gridding, (21, 34), 5e-3),
        (partial(Gridding, width=6), (21, 32), 2e-4),
        (Gridding, (10, 21, 9), 5e-3),
        (FinufftGridding, (10, 21, 9), 2e-3),
    ],
)
def test_matches_a_direct_fourier_sum_and_has_its_adjoint(build, shape, error):
    # Turned lines reach past the edge of k-space.
    points = 1.3 * (torch.rand(len(shape), 300) - 0.5)
    images = random_complex(2, *shape)
    pixels = torch.cartesian_prod(*map(centred_axis, shape)).float()
    direct = torch.exp(-2j * torch.pi * (pixels @ points).T) @ images.flatten(1).T
    direct = direct / len(pixels) ** 0.5
    gridding = build(points, shape)
    assert (gridding.forward(images) - direct).norm() < error * direct.norm()
    assert_adjoint(gridding.forward, gridding.adjoint, images, random_complex(300, 2))
