import numpy as np
import pytest
import torch
from scipy import ndimage

from mocobench.physics.fourier import fft, ifft
from mocobench.physics.geometry import relative_poses
from mocobench.tracks.simulated.warps import deformation_warp, oblique_slice, rigid_warp, unmove
from tests.helpers import assert_adjoint, random_complex, relative_error

RESAMPLINGS = ["exact", "bilinear", "bicubic"]
SPACING = (0.8, 1.25)


def blob(shape, centre=(0, 0), spacing=SPACING):
    """A Gaussian, 4 mm wide, at a position in mm."""
    rows, columns = ((torch.arange(n) - n // 2) * s for n, s in zip(shape, spacing, strict=True))
    return torch.exp(-((rows[:, None] - centre[0]) ** 2 + (columns - centre[1]) ** 2) / 32) + 0j


@pytest.mark.parametrize("shape", [(64, 48), (63, 47)])
@pytest.mark.parametrize(
    ("resampling", "tolerance"), [("exact", 1e-4), ("bilinear", 0.02), ("bicubic", 0.02)]
)
def test_a_shift_obeys_the_fourier_shift_theorem(shape, resampling, tolerance):
    image, shift = blob(shape), (1.3, -2.1)
    rows, columns = (
        np.fft.fftshift(np.fft.fftfreq(*axis)) for axis in zip(shape, SPACING, strict=True)
    )
    ramp = torch.from_numpy(np.exp(-2j * np.pi * (rows[:, None] * shift[0] + columns * shift[1])))
    moved = rigid_warp((0, *shift), shape, SPACING, resampling).forward(image)
    assert relative_error(moved, ifft(fft(image) * ramp)) < tolerance


@pytest.mark.parametrize("resampling", RESAMPLINGS)
def test_a_pose_turns_from_readout_towards_phase_and_then_shifts(resampling):
    shape = (80, 51)
    moved = rigid_warp((30, 1, -2), shape, SPACING, resampling).forward(blob(shape, (8, 0)))
    assert relative_error(moved, blob(shape, (8 * 0.75**0.5 + 1, 8 * 0.5 - 2))) < 0.02


@pytest.mark.parametrize("resampling", RESAMPLINGS)
@pytest.mark.parametrize("shape", [(16, 16), (15, 22)])
def test_a_zero_pose_is_the_identity(resampling, shape):
    image = random_complex(*shape)
    assert (
        relative_error(rigid_warp((0, 0, 0), shape, SPACING, resampling).forward(image), image)
        < 1e-4
    )


def test_a_deformation_agrees_with_scipy():
    shape = (64, 48)
    image, field = blob(shape, (3, 2)), torch.rand(2, *shape) * 2
    positions = np.indices(shape) + field.numpy() / np.array(SPACING)[:, None, None]
    expected = ndimage.map_coordinates(image.real.numpy(), positions)
    assert relative_error(deformation_warp(field, SPACING).forward(image), expected) < 0.02


def test_an_oblique_slice_reads_the_heights_that_the_pose_brings_into_the_plane():
    heights = (torch.arange(11.0) - 5)[:, None, None].expand(11, 9, 9) * 2 + 0j
    positions = torch.arange(9.0) - 4
    slope = np.sin(np.radians(10))
    for pose, expected in [
        ((0, 0, 3), torch.full((9, 9), -3.0)),
        ((10, 0, 0), -slope * positions[:, None].expand(9, 9)),
        ((0, 10, 0), -slope * positions.expand(9, 9)),
    ]:
        cut = oblique_slice(pose, heights.shape, (2, 1, 1)).forward(heights)
        assert relative_error(cut, expected) < 1e-5


@pytest.mark.parametrize("kind", [*RESAMPLINGS, "deformation", "oblique"])
def test_every_warp_has_its_adjoint(kind):
    shape = source = (17, 12)
    if kind == "deformation":
        warp = deformation_warp(torch.randn(2, *shape), SPACING)
    elif kind == "oblique":
        source = (5, *shape)
        warp = oblique_slice((4, -7, 0.6), source, (2, *SPACING))
    else:
        warp = rigid_warp((7, 0.4, -1.3), shape, SPACING, kind)
    assert_adjoint(warp.forward, warp.adjoint, random_complex(*source), random_complex(*shape))


def test_a_relative_pose_leads_from_the_reference_pose_to_the_pose():
    reference, pose = torch.tensor([20.0, 1, -3]), torch.tensor([-5.0, 2, 4])
    points = torch.randn(2, 5)
    (relative,) = relative_poses(pose[None], reference)
    in_two_steps = unmove(*unmove(*points, relative.tolist()), reference.tolist())
    assert (
        relative_error(torch.stack(in_two_steps), torch.stack(unmove(*points, pose.tolist())))
        < 1e-6
    )
