"""Smooth coil maps, and how they look from a head that moves under them."""

import torch
from torch import Tensor
from torch.nn import functional

from mocobench.physics.coils import normalise
from mocobench.physics.geometry import Spacing, pixel_axes

# Maps are smooth: a few cosines a side describe them, on a grid far coarser than the image.
GRID = 32
COSINES = 14
# The weight of curvature, which carries the maps on to where there is no signal.
STIFFNESS = 1e-7
# Maps seen from this many poses span those from all others, to within this share.
BASIS_POSES = 12
BASIS_TOLERANCE = 2e-3


def fit_maps(coil_images: Tensor, image: Tensor) -> Tensor:
    """The smooth maps (coil, GRID, GRID) for which maps · image comes closest to `coil_images`."""
    weights = _resize(image * image.conj(), (GRID, GRID), "bilinear").real.flatten()
    products = _resize(coil_images * image.conj(), (GRID, GRID), "bilinear").flatten(1)
    orders = torch.arange(COSINES, device=image.device).double()
    cosines = torch.cos(
        torch.outer(orders, torch.arange(GRID, device=image.device).double() + 0.5)
        * torch.pi
        / GRID
    )
    basis = torch.kron(cosines, cosines)
    curvature = (orders[:, None] ** 2 + orders**2).flatten() ** 2
    normal = (basis * weights) @ basis.T + STIFFNESS * weights.sum() * curvature.diag()
    smoother = (torch.linalg.solve(normal, basis).T @ basis).to(products)
    return normalise((products @ smoother).unflatten(1, (GRID, GRID)))


def enlarge(maps: Tensor, shape: tuple[int, int]) -> Tensor:
    if len(maps) == 1:
        return maps.new_ones(1, *shape)
    return _resize(maps, shape, "bicubic")


def moving_maps(
    maps: Tensor, poses: Tensor, image: Tensor, spacing: Spacing
) -> tuple[Tensor, Tensor]:
    """The maps as the head sees them in each pose, as mixtures of a few shared ones.

    Returns those (basis, readout, phase), and the mixtures (pose, basis, coil). With them, any
    number of poses costs one non-uniform FFT for each basis map.
    """
    shape = (image.shape[0], image.shape[1])
    sides = (shape[0] * spacing[0], shape[1] * spacing[1])
    steps = (sides[0] / GRID, sides[1] / GRID)
    rows, columns = pixel_axes((GRID, GRID), steps, maps.device)
    turns = torch.exp(1j * poses[:, 0].deg2rad())[:, None, None]
    shifts = torch.complex(poses[:, 1], poses[:, 2])[:, None, None]
    moved = turns * (rows + steps[0] / 2 + 1j * (columns + steps[1] / 2)) + shifts
    grid = torch.stack([2 * moved.imag / sides[1], 2 * moved.real / sides[0]], -1).flatten(1, 2)
    parts = torch.stack([maps.real, maps.imag])
    parts = functional.grid_sample(parts, grid.expand(2, -1, -1, -1), "bicubic", "border", False)
    seen = torch.complex(parts[0], parts[1]).transpose(0, 1)

    # The maps need to be right only where there is signal.
    weights = _resize(image * image.conj(), (GRID, GRID), "bilinear").real.flatten()
    weights = weights / weights.max() + 1e-3
    examples = seen[:: -(-len(seen) // BASIS_POSES)].flatten(0, 1)
    energies, vectors = torch.linalg.eigh(((examples * weights) @ examples.mH).to(torch.complex128))
    rank = min(int((energies > BASIS_TOLERANCE**2 * energies.sum()).sum()), 2 * len(maps))
    basis = (vectors[:, -rank:] / energies[-rank:].sqrt()).mH.to(examples) @ examples
    mixtures = seen @ (basis * weights).mH
    return _resize(basis.unflatten(1, (GRID, GRID)), shape, "bicubic"), mixtures.mT


def _resize(images: Tensor, shape: tuple[int, int], mode: str) -> Tensor:
    parts = torch.stack([images.real, images.imag]).reshape(2, -1, *images.shape[-2:])
    parts = functional.interpolate(parts, shape, mode=mode, antialias=mode == "bilinear")
    return torch.complex(parts[0], parts[1]).reshape(*images.shape[:-2], *shape)
