"""Smooth coil maps, and how they look from a head that moves under them.

Maps are kept as the weights (coil, COSINES, COSINES) of cosines over the field of view, which serve
at any resolution.
"""

from functools import cache

import torch
from torch import Tensor
from torch.nn import functional

from mocobench.physics.fourier import centred_axis
from mocobench.physics.geometry import Spacing
from mocobench.rigid.prior import power

COSINES = 14
# The weight of curvature, which carries the maps on to where there is no signal.
STIFFNESS = 1e-7
# What a move changes is as smooth as the maps, so it is found on this many points a side.
GRID = 32
# Maps seen from this many poses span those from all others, to within this share.
BASIS_POSES = 12
BASIS_TOLERANCE = 2e-3


def fit_maps(products: Tensor, weights: Tensor) -> Tensor:
    """The maps closest to `products` (coil, readout, phase) over `weights`, where those count."""
    down, across = (_cosines(length, weights.device) for length in weights.shape)
    pairs_down, pairs_across = ((waves[:, None] * waves).flatten(0, 1) for waves in (down, across))
    normal = (pairs_down @ weights @ pairs_across.T).view(*[COSINES] * 4).transpose(1, 2)
    orders = torch.arange(COSINES, device=weights.device).double()
    curvature = STIFFNESS * weights.sum() * (orders[:, None] ** 2 + orders**2).flatten() ** 2
    normal = normal.reshape(COSINES**2, -1) + curvature.diag()
    targets = (down @ (_parts(products) @ across.T)).reshape(-1, COSINES**2).double()
    parts = torch.linalg.solve(normal, targets.T).T.float()
    return torch.complex(*parts.reshape(2, -1, COSINES, COSINES))


def maps_at(maps: Tensor, shape: tuple[int, int]) -> Tensor:
    """(coil, *shape), with a root-sum-of-squares of 1."""
    if len(maps) == 1:
        return maps.new_ones(1, *shape)
    down, across = (_cosines(length, maps.device) for length in shape)
    parts = down.T @ (_parts(maps) @ across)
    return torch.complex(*parts.mul_(parts.square().sum((0, 1)).clamp_min(1e-24).rsqrt()))


def moving_maps(
    maps: Tensor, poses: Tensor, image: Tensor, spacing: Spacing
) -> tuple[Tensor, Tensor]:
    """The maps as the head sees them in each pose, as mixtures of a few shared ones.

    Returns those (basis, readout, phase), and the mixtures (pose, coil, basis). With them, any
    number of poses costs one non-uniform FFT for each basis map.
    """
    shape = (image.shape[0], image.shape[1])
    sides = (shape[0] * spacing[0], shape[1] * spacing[1])
    # Resizing puts a coarse pixel in the middle of the fine ones that it covers.
    middles = (torch.arange(GRID, device=maps.device) + 0.5) / GRID
    rows, columns = ((middles * n - 0.5 - n // 2) * x for n, x in zip(shape, spacing, strict=True))
    points = rows[:, None] + 1j * columns
    turns = torch.exp(1j * poses[:, 0].deg2rad())[:, None, None]
    moved = turns * points + torch.complex(poses[:, 1], poses[:, 2])[:, None, None]
    grid = torch.stack([2 * moved.imag / sides[1], 2 * moved.real / sides[0]], -1) + 0.5 / GRID
    parts = _parts(maps_at(maps, (2 * GRID, 2 * GRID)))
    grid = grid.flatten(1, 2).expand(2, -1, -1, -1)
    parts = functional.grid_sample(parts, grid, "bilinear", "border", False)
    seen = torch.complex(*parts).transpose(0, 1)

    # The maps need to be right only where there is signal.
    weights = functional.adaptive_avg_pool2d(power(image)[None], GRID).flatten()
    weights = weights / weights.max() + 1e-3
    examples = seen[:: -(-len(seen) // BASIS_POSES)].flatten(0, 1)
    energies, vectors = torch.linalg.eigh(((examples * weights) @ examples.mH).to(torch.complex128))
    rank = min(int((energies > BASIS_TOLERANCE**2 * energies.sum()).sum()), 2 * len(maps))
    basis = (vectors[:, -rank:] / energies[-rank:].sqrt()).mH.to(examples) @ examples
    enlarged = functional.interpolate(_parts(basis.view(-1, GRID, GRID)), shape, mode="bicubic")
    return torch.complex(*enlarged), seen @ (basis * weights).mH


def _parts(images: Tensor) -> Tensor:
    return torch.stack([images.real, images.imag])


@cache
def _cosines(length: int, device: torch.device) -> Tensor:
    """(order, pixel)."""
    positions = centred_axis(length, device) / length + 0.5
    return torch.cos(torch.pi * torch.arange(COSINES, device=device)[:, None] * positions)
