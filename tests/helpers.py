from functools import cache

import torch

from mocobench.config import load_settings
from mocobench.core.scan import Scan
from mocobench.data.cataloguing import build_catalog
from mocobench.data.prepare import prepare_slices
from mocobench.data.settings import DataSettings
from mocobench.physics.fourier import fft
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


def assert_gradient(function, x, step, tolerance, exact=None):
    """Autograd through `function` agrees with central differences, of `exact` if that is given.

    `step` is the largest change of `x` that keeps the function nearly linear.
    """
    x = x.clone().requires_grad_()
    mapped = function(x)
    probes = torch.randn(8, *mapped.shape, dtype=mapped.dtype)
    found, expected = [], []
    for probe in probes.to(x.device):
        change = step * torch.randn(x.shape, dtype=x.dtype).to(x.device)
        (gradient,) = torch.autograd.grad(mapped, x, probe, retain_graph=True)
        ahead, behind = ((exact or function)(x.detach() + s) for s in (change, -change))
        found.append((gradient.conj() * change).sum().real)
        expected.append((probe.conj() * (ahead - behind)).sum().real / 2)
    assert relative_error(torch.stack(found), torch.stack(expected)) < tolerance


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


def volume_scan(shape=(8, 6, 5), coils=2):
    """A 3D scan of noise, with one shot for each partition."""
    phase, partition = torch.meshgrid(*map(torch.arange, shape[1:]), indexing="ij")
    kspace = fft(random_complex(coils, *shape), (1, 2, 3))
    return Scan(kspace, partition.clone(), (1.0, 2.0, 3.0), phase.clone())


def scenario(name, **changes):
    """One of the built-in scenarios."""
    return Scenario(**load_settings({}).motion[name].model_dump() | changes)


def phantom_case(name="light", seed=0, matrix=64, **changes):
    motion = scenario(name, **changes)
    return simulate(phantom(matrix, 20 * motion.through_plane), motion, seed)
