"""The CPU's resampling kernels, against PyTorch's `grid_sample` and its gradients."""

import pytest
import torch

from mocobench.kernels.bicubic import AffineSampler
from mocobench.kernels.bilinear import warp, warp_with_torch
from tests.helpers import random_complex, relative_error


def assert_same(ours, theirs, inputs):
    slopes = random_complex(*theirs.shape)
    assert relative_error(ours, theirs) < 2e-5
    gradients = (torch.autograd.grad(values, inputs, slopes) for values in (ours, theirs))
    for actual, expected in zip(*gradients, strict=True):
        assert relative_error(actual, expected) < 1e-4


@pytest.mark.parametrize("shape", [(16, 16), (9, 23)])
@pytest.mark.parametrize("reach", [0.05, 2])
def test_bilinear_warp(shape, reach):
    inputs = (
        random_complex(*shape).requires_grad_(),
        (reach * torch.randn(3, *shape, 2)).requires_grad_(),
    )
    assert_same(warp(*inputs), warp_with_torch(*inputs), inputs)


@pytest.mark.parametrize("shape", [(16, 16), (9, 23)])
@pytest.mark.parametrize("reach", [0.05, 1])
def test_bicubic_affine_sampler(shape, reach):
    sampler = AffineSampler(random_complex(3, *shape))
    maps = (torch.eye(2, 3) + reach * torch.randn(3, 2, 3)).requires_grad_()
    assert_same(sampler(maps), sampler.with_torch(maps), [maps])


@pytest.mark.parametrize("wild", [float("nan"), float("inf"), -1e30])
def test_wild_positions_read_zeros_and_not_other_memory(wild):
    assert not warp(random_complex(8, 8), torch.full((1, 8, 8, 2), wild)).any()
    assert AffineSampler(random_complex(1, 8, 8))(torch.full((1, 2, 3), wild)).abs().max() < 1e-6
