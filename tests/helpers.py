from functools import cache

import torch

from mocobench.config import load_settings
from mocobench.data.cataloguing import build_catalog
from mocobench.data.prepare import prepare_slices
from mocobench.data.settings import DataSettings
from mocobench.tracks.simulated.scenario import Scenario
from mocobench.tracks.simulated.simulate import simulate


def random_complex(*shape):
    return torch.randn(*shape, dtype=torch.complex64)


def assert_adjoint(forward, adjoint, x, y, tolerance=1e-4):
    """<A x, y> equals <x, Aᴴ y>."""
    mapped = forward(x)
    left = torch.vdot(y.flatten(), mapped.flatten())
    right = torch.vdot(adjoint(y).flatten(), x.flatten())
    typical = mapped.norm() * y.norm() / y.numel() ** 0.5
    assert typical > 0
    assert abs(left - right) <= tolerance * typical


def relative_error(actual, expected):
    actual, expected = (torch.as_tensor(part).detach().cpu() for part in (actual, expected))
    return float((actual - expected).norm() / expected.norm())


def psnr(image, reference):
    error = (image.abs() - reference.abs()).square().mean() / reference.abs().max() ** 2
    return -10 * float(error.log10())


@cache
def phantom(matrix=64, slab_mm=0):
    catalog = build_catalog(DataSettings(matrix=matrix, slab_mm=slab_mm), seed=0)
    ((_, still),) = prepare_slices(catalog, "validation", [0])
    return still


def scenario(name, **changes):
    """One of the built-in scenarios."""
    return Scenario(**load_settings({}).motion[name].model_dump() | changes)


def phantom_case(name="light", seed=0, matrix=64, **changes):
    motion = scenario(name, **changes)
    return simulate(phantom(matrix, 20 * motion.through_plane), motion, seed)
