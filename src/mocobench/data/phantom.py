"""Synthetic heads, each a seeded variation on the tissue maps of the ICBM 152 template.

The template is an average, so it is blurred, symmetric and has no skull. Each head warps it,
sharpens it along randomly displaced boundaries, and wraps it in bone and scalp. All of that is a
function of 3D position, so parallel slices belong to one head.

ICBM 152 nonlinear symmetric 2009a template: Copyright (C) 1993-2009 Louis Collins, McConnell Brain
Imaging Centre, Montreal Neurological Institute, McGill University.
"""

from collections.abc import Sequence
from functools import cache
from importlib.metadata import distribution

import nibabel
import numpy as np
import torch
from scipy import ndimage
from scipy.spatial.transform import Rotation
from torch import Tensor
from torch.nn import functional

FIELD_OF_VIEW = 230.0
"""In mm."""
_LEAST_MATRIX = 256  # Thin layers are drawn finely, and averaged down afterwards.
_BRAIN_CENTRE = (98.0, 116.0)  # Template voxels are 1 mm, and lead right, forward and up.
_BRAIN_HEIGHT = (5.0, 150.0)
_MARGIN = 24
_COARSE = 3
_NOISE_SIZE = 64

# fmt: off
_SIGNALS = {
    #         fluid grey  white lesion bone  marrow muscle fat   skin
    "T2":    (1.00, 0.47, 0.31, 0.72,  0.03, 0.30,  0.14,  0.68, 0.24),
    "T1":    (0.13, 0.43, 0.60, 0.36,  0.05, 0.52,  0.32,  1.00, 0.42),
    "FLAIR": (0.07, 0.64, 0.47, 0.98,  0.04, 0.36,  0.24,  0.85, 0.34),
}
# fmt: on


def draw_head(
    seed: int, contrast: str, height: tuple[float, float], offsets: Sequence[float], matrix: int
) -> Tensor:
    """(2, slice, row, column): axial magnitudes, and the share of each pixel that is lesion.

    The slices have at least `matrix` pixels a side, and the face at the top. They lie `offsets` mm
    above a level drawn from `height`, in fractions of the brain's.
    """
    size = max(matrix, _LEAST_MATRIX)
    return torch.stack([_draw_slice(seed, contrast, height, offset, size) for offset in offsets], 1)


def _draw_slice(
    seed: int, contrast: str, height: tuple[float, float], offset: float, size: int
) -> Tensor:
    random = np.random.default_rng(seed)
    points = _place_slice(random, height, offset, size)
    shading, thickness, marbling = _noise(random, points, 30)
    points = points + 1.6 * _noise(random, points, 30).permute(1, 2, 0)
    tissue_maps, distance_map = _template()
    depth = _sample(distance_map, (points + _MARGIN) / _COARSE, "border")[0]
    folds = _noise(random, points, 3.5)
    grain = _noise(random, points, 0.9)
    spots = _noise(random, points, 2.6)
    grey, white = _sample(tissue_maps, points + folds.permute(1, 2, 0), "zeros")

    signals = np.multiply(_SIGNALS[contrast], random.uniform(0.93, 1.07, 9)).tolist()
    fluid, grey_matter, white_matter, lesion, bone, marrow, muscle, fat, skin = signals
    wet = 1 - grey - white
    is_fluid = _edge(wet + 0.05 * spots[0] - random.uniform(0.18, 0.32), 0.07)
    is_white = 0.7 * _edge(white + 0.05 * spots[1] - 0.42, 0.06) + 0.3 * white
    is_lesion = _edge(spots[2] * white - random.uniform(2.3, 3.6), 0.12)
    image = grey_matter + (white_matter - grey_matter) * is_white
    image = image + (lesion - image) * is_lesion
    image = image * (1 + 0.025 * grain[0] + 0.012 * spots[0])
    # Vessels cross the fluid as dark specks, and fluid follows them into the white matter.
    image = image + (fluid - image) * 0.35 * _edge(grain[1] * white - 2.5, 0.2)
    image = image + (fluid * (1 - 0.7 * _edge(grain[2] - 1.9, 0.3)) - image) * is_fluid

    skull, scalp = random.uniform(0.8, 1.3, 2).tolist()
    layers = (
        (bone, 1.8 * skull),
        (marrow * (1 + 0.25 * spots[1] + 0.2 * marbling), skull * (2.4 + 0.8 * thickness)),
        (bone, 1.8 * skull),
        (muscle * (1 + 0.2 * grain[1]), 1.2 + 3 * _edge(_sideways(points) - 62, 4)),
        (fat * (1 + 0.1 * grain[0] + 0.06 * spots[2]), scalp * (3.2 + 0.5 * marbling)),
        (skin, 1.5),
        (0.0, 0.0),
    )
    depth = depth + 0.08 * folds[0] - random.uniform(0, 1.2)
    for signal, width in layers:
        image = image + (signal - image) * _edge(depth, 0.25)
        depth = depth - torch.as_tensor(width).clamp_min(0)
    image = (image * torch.exp(0.05 * shading)).clamp_min(0)
    return torch.stack([image, is_lesion * (1 - is_fluid)])


def _place_slice(
    random: np.random.Generator, height: tuple[float, float], offset: float, size: int
) -> Tensor:
    """(row, column, 3): where each pixel lies in the template, for a head of any size and tilt."""
    axis = (torch.arange(size) + 0.5 - size / 2) * (FIELD_OF_VIEW / size)
    forward, right = torch.meshgrid(-axis, -axis, indexing="ij")
    pixels = torch.stack([right, forward, torch.full_like(right, offset)], -1)
    tilt = Rotation.from_euler("xyz", random.uniform(-1, 1, 3) * (10, 4, 6), degrees=True)
    # The template is larger than most heads.
    to_template = tilt.as_matrix() * random.uniform(1.0, 1.1, (3, 1))
    level = np.interp(random.uniform(*height), (0, 1), _BRAIN_HEIGHT)
    centre = np.append(_BRAIN_CENTRE + random.uniform(-3, 3, 2), level)
    return pixels @ torch.tensor(to_template.T).float() + torch.tensor(centre).float()


def _sideways(points: Tensor) -> Tensor:
    return (points[..., 0] - _BRAIN_CENTRE[0]).abs()


def _edge(values: Tensor, softness: float) -> Tensor:
    return torch.sigmoid((values / softness).clamp(-30, 30))


def _noise(random: np.random.Generator, points: Tensor, scale: float) -> Tensor:
    """(3, row, column): new smooth fields of unit variance, with a blur of `scale` mm."""
    turn = torch.tensor(Rotation.from_quat(random.normal(size=4)).as_matrix()).float()
    shift = torch.tensor(random.uniform(0, _NOISE_SIZE, 3)).float()
    voxels = (points @ turn * (2 / scale) + shift) % _NOISE_SIZE
    return _sample(_noise_block(), voxels, "border")


def _sample(maps: Tensor, voxels: Tensor, outside: str) -> Tensor:
    """Interpolate (map, z, y, x) at (row, column, xyz)."""
    grid = voxels / (torch.tensor(maps.shape[:0:-1]) - 1) * 2 - 1
    values = functional.grid_sample(maps[None], grid[None, None], "bilinear", outside, True)
    return values[0, :, 0]


@cache
def _noise_block() -> Tensor:
    """Three periodic fields, each with its first planes repeated at the end."""
    white = np.random.default_rng(0).standard_normal((3, *[_NOISE_SIZE] * 3), np.float32)
    smooth = ndimage.gaussian_filter(white, (0, 2, 2, 2), mode="wrap")
    return torch.from_numpy(np.pad(smooth / smooth.std(), [(0, 0), *[(0, 1)] * 3], "wrap"))


@cache
def _template() -> tuple[Tensor, Tensor]:
    """Grey and white matter (2, z, y, x), and a coarse map of the mm outside the brain's hull."""
    tissues = np.stack([_read_map("gm"), _read_map("wm")])
    brain = np.pad(tissues.sum(0) > 0.4, _MARGIN)[::_COARSE, ::_COARSE, ::_COARSE]
    # Growing the brain and shrinking it again bridges its fissures, as the skull does.
    reach = 20
    grown = ndimage.binary_fill_holes(ndimage.distance_transform_edt(~brain, _COARSE) < reach)
    inside, outside = (ndimage.distance_transform_edt(part, _COARSE) for part in (grown, ~grown))
    distance = reach + np.where(grown, _COARSE / 2 - inside, outside - _COARSE / 2)
    distance = ndimage.gaussian_filter(distance, 1.6).astype(np.float32)
    return torch.from_numpy(tissues), torch.from_numpy(distance)[None]


def _read_map(tissue: str) -> np.ndarray:
    # Found through the package's metadata, because importing nilearn takes seconds.
    name = f"nilearn/datasets/data/mni_icbm152_{tissue}_tal_nlin_sym_09a_converted.nii.gz"
    image = nibabel.Nifti1Image.from_filename(str(distribution("nilearn").locate_file(name)))
    values = np.asarray(image.dataobj).T
    return values / np.float32(values.max())
