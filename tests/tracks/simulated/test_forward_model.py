from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy import ndimage
from skimage.transform import EuclideanTransform, warp

from mocobench.core.motion import Motion
from mocobench.physics.coils import combine, estimate_maps, ring_maps
from mocobench.physics.fourier import fft
from mocobench.physics.groups import Groups
from mocobench.physics.solvers import conjugate_gradient
from mocobench.tracks.simulated.forward_model import ForwardModel
from mocobench.tracks.simulated.tissues import Decay
from tests.helpers import assert_adjoint, phantom, random_complex, relative_error

SPACING = (0.8, 1.25)


def random_poses(lines):
    return (torch.rand(lines, 3) - 0.5) * torch.tensor([20, 4, 4])


def encoding(motion, shape, coils=1, spacing=SPACING, **options):
    measured = options.pop("measured", torch.ones(shape[1], dtype=torch.bool))
    return ForwardModel(motion, ring_maps(coils, shape), measured, spacing, **options)


@pytest.mark.parametrize("shape", [(24, 24), (21, 17)])
def test_rigid_motion_agrees_with_a_direct_dft_of_the_moved_pixels(shape):
    image, poses = random_complex(*shape), random_poses(shape[1])
    axes = [np.arange(n) - n // 2 for n in shape]
    places = (axes[0][:, None] * SPACING[0] + 1j * axes[1] * SPACING[1]).ravel()
    readout, phase = (axis / (len(axis) * step) for axis, step in zip(axes, SPACING, strict=True))
    expected = np.empty(shape, complex)
    for line, (angle, down, across) in enumerate(poses.tolist()):
        moved = places * np.exp(1j * np.radians(angle)) + down + 1j * across
        cycles = np.outer(readout, moved.real) + phase[line] * moved.imag
        expected[:, line] = np.exp(-2j * np.pi * cycles) @ image.numpy().ravel() / places.size**0.5
    kspace = encoding(Motion(poses), shape).forward(image[None])
    assert relative_error(kspace[0], expected) < 1e-4


@pytest.mark.parametrize(
    ("resampling", "order", "tolerance"), [("bilinear", 1, 1e-5), ("exact", 5, 1e-3)]
)
def test_still_coils_and_a_moving_head_agree_with_scikit_image_and_numpy(
    resampling, order, tolerance
):
    image = np.pad(ndimage.gaussian_filter(np.pad(np.abs(phantom(32).image), 6), 1.5), 4)
    size, poses = len(image), random_poses(13).repeat_interleave(4, dim=0)
    operator = encoding(Motion(poses), image.shape, 4, (1, 1), resampling=resampling)
    expected = np.empty((4, size, size), complex)
    to_centre = EuclideanTransform(translation=(-size // 2,) * 2)
    for line, (angle, down, across) in enumerate(poses.tolist()):
        # scikit-image counts (column, row), which mirrors the angle.
        pose = EuclideanTransform(rotation=-np.radians(angle), translation=(across, down))
        moved = warp(image, (to_centre + pose + to_centre.inverse).inverse, order=order, clip=False)
        coil_images = np.fft.ifftshift(operator.maps.numpy() * moved, (1, 2))
        expected[..., line] = np.fft.fftshift(np.fft.fft2(coil_images, norm="ortho"), (1, 2))[
            ..., line
        ]
    assert (
        relative_error(operator.forward(torch.from_numpy(image)[None] + 0j), expected) < tolerance
    )


def whole_model(resampling="exact", decays=True):
    shape = (13, 40)
    moving = (torch.arange(40) < 6).float()
    motion = Motion(
        random_poses(40) * moving[:, None],
        random_poses(40) * moving.roll(-2)[:, None],
        torch.randn(2, *shape),
        torch.rand(40) * moving,
        torch.randn(40),
    )
    options = {"measured": torch.arange(40) != 3, "slab_depth": 5, "resampling": resampling}
    decay = Decay(torch.rand(2, 5, *shape), torch.rand(2, 40)) if decays else None
    return encoding(motion, shape, 3, decay=decay, **options)


@pytest.mark.parametrize("decays", [False, True])
@pytest.mark.parametrize("resampling", ["exact", "bilinear"])
def test_the_whole_model_has_its_adjoint(resampling, decays):
    operator = whole_model(resampling, decays)
    slab, kspace = random_complex(5, 13, 40), random_complex(3, 13, 40)
    assert_adjoint(operator.forward, operator.adjoint, slab, kspace)


def test_decaying_tissues_move_with_the_head_and_add_up():
    operator, slab = whole_model(), random_complex(5, 13, 40)
    steady, decay = replace(operator, decay=None), operator.decay
    expected = sum(decay.gains[n] * steady.forward(decay.shares[n] * slab) for n in (0, 1))
    assert relative_error(operator.forward(slab), expected) < 1e-5


def test_the_single_transform_of_a_uniform_coil_is_the_same_operator():
    operator = encoding(Motion(random_poses(11)), (14, 11), measured=torch.arange(11) != 3)
    image, kspace = random_complex(2, 1, 14, 11)
    assert_adjoint(operator.forward, operator.adjoint, image, kspace)


@pytest.mark.parametrize("shape", [(9, 7), (40, 41)])
def test_zero_motion_gives_the_spectrum(shape):
    image = random_complex(1, *shape)
    kspace = encoding(Motion(torch.zeros(shape[1], 3)), shape).forward(image)
    assert relative_error(kspace, fft(image)) < 1e-6


@pytest.mark.parametrize(("acceleration", "tolerance"), [(1, 0.01), (2, 0.05)])
def test_estimated_maps_recover_the_image(acceleration, tolerance):
    image, lines = torch.from_numpy(phantom().image), torch.arange(64)
    measured = (lines % acceleration == 0) | ((lines - 32).abs() <= 12)
    kspace = fft(ring_maps(8, (64, 64)) * image) * measured
    combined = combine(kspace, estimate_maps(kspace, measured), measured)
    assert relative_error(combined.abs(), image.abs()) < tolerance


def test_conjugate_gradient_solves_a_system():
    matrix, truth = random_complex(30, 8), random_complex(8)
    normal = matrix.mH @ matrix
    assert (
        relative_error(conjugate_gradient(normal.mv, normal @ truth, 0 * truth, 12), truth) < 1e-4
    )


def test_groups_take_their_lines_from_their_own_images():
    mask = torch.tensor([1, 1, 0, 1, 0, 1, 0, 0, 1], dtype=torch.bool)
    groups = Groups(mask, measured=torch.arange(9) != 4)
    assert groups.of_line.tolist() == [0, 0, -1, 1, -1, 1, -1, -1, 2]
    images = random_complex(4, 6, 9)
    expected = torch.stack([fft(images)[g, :, line] for line, g in enumerate(groups.of_line)], 1)
    assert relative_error(groups.spectrum(images[-1], images[:3]), expected) < 1e-6
