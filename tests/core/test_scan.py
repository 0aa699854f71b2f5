from dataclasses import replace

import numpy as np
import pytest
import torch

from mocobench import Motion, Scan
from mocobench.errors import UserError
from mocobench.physics.coils import has_gaps, normalise
from tests.helpers import random_complex, relative_error, volume_scan

AXES = (-3, -2, -1)


def to_kspace(images):
    spectra = np.fft.fftn(np.fft.ifftshift(images, AXES), axes=AXES, norm="ortho")
    return torch.from_numpy(np.fft.fftshift(spectra, AXES)).cfloat()


def ball_and_coils(shape=(56, 50, 37)):
    axes = [(torch.arange(length) - length // 2) * 2 / length for length in shape]
    points = torch.stack(torch.meshgrid(*axes, indexing="ij"), -1)
    ball = torch.sigmoid(30 * (0.75 - points.norm(dim=-1))) * (2 + torch.sin(9 * points.sum(-1)))
    receivers = 1.3 * torch.cat([torch.eye(3), -torch.eye(3)])[:, None, None, None]
    falloff = -(points - receivers).square().sum(-1) / 2
    return ball, normalise(torch.exp(falloff + 1j * (points * receivers).sum(-1)))


def test_one_coil_in_3d_is_the_inverse_transform():
    image = random_complex(7, 6, 5)
    scan = Scan.from_kspace(to_kspace(image)[None])
    assert (scan.shape, scan.dimensions, scan.spacing) == ((7, 6, 5), 3, (1, 1, 1))
    assert relative_error(scan.image(), image) < 1e-6


@pytest.mark.parametrize("shape", [(56, 50, 37), (40, 40, 2)])
def test_coil_maps_in_3d_are_the_true_ones_up_to_a_phase(shape):
    ball, maps = ball_and_coils(shape)
    scan = Scan.from_kspace(to_kspace(maps * ball))
    assert (scan.coil_maps.conj() * maps).sum(0).abs()[ball > 0.5].min() > 0.995
    assert relative_error(scan.image().abs(), ball) < 0.005
    assert relative_error(scan.single_coil(), to_kspace(scan.image())) < 1e-6


@pytest.mark.parametrize("axis", [0, 1])
def test_undersampling_either_phase_axis_is_unfolded(axis):
    ball, maps = ball_and_coils()
    offsets = torch.meshgrid(torch.arange(50) - 25, torch.arange(37) - 18, indexing="ij")
    measured = (offsets[axis] % 2 == 0) | (torch.maximum(*map(abs, offsets)) < 7)
    scan = Scan.from_kspace(to_kspace(maps * ball) * measured)
    assert torch.equal(scan.measured, measured)
    detail = scan.kspace.norm() / ball.norm()
    aliased = (1 - detail**2) ** 0.5
    assert relative_error(scan.image().abs(), ball) < aliased / 3


def test_an_elliptical_shutter_and_zero_padding_are_no_gaps():
    axis = torch.arange(-8, 8)
    assert not has_gaps(axis[:, None] ** 2 + axis**2 < 40)
    assert not has_gaps(axis > -3)
    assert has_gaps(axis != 2)


def test_an_order_that_was_not_given_is_marked_as_a_guess():
    kspace = random_complex(1, 4, 2, 2)
    kspace[..., 0, 1] = 0
    scan = Scan.from_kspace(kspace)
    assert (scan.shots.tolist(), scan.echoes.tolist()) == ([[0, -1], [1, 2]], [[0, -1], [0, 0]])
    assert not scan.order_known
    assert Scan(kspace, scan.shots).order_known


def test_a_copy_keeps_everything_and_shares_nothing():
    scan = replace(volume_scan(), order_known=False, companions={"T1": torch.ones(8, 6, 5)})
    copy = scan.to("cpu")
    assert (copy.spacing, copy.order_known) == (scan.spacing, False)
    tensors = ([x.kspace, x.shots, x.echoes, x.companions["T1"]] for x in (scan, copy))
    for original, copied in zip(*tensors, strict=True):
        assert torch.equal(original, copied)
        assert original.data_ptr() != copied.data_ptr()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"kspace": torch.ones(8, 6)}, "Give it the axes"),
        ({"shots": torch.arange(6)}, r"shots have shape \(6,\).*\(6, 5\)"),
        ({"echoes": torch.zeros(5, 6)}, "echoes have shape"),
        ({"spacing": (1, 1)}, "3 pixel sizes"),
    ],
)
def test_parts_that_do_not_fit_are_named(change, message):
    with pytest.raises(UserError, match=message):
        replace(volume_scan(), **change)


def test_motion_in_3d_marks_the_lines_that_moved_on_any_axis():
    poses = torch.zeros(6, 2, 6)
    poses[:, 1] = torch.eye(6)
    assert Motion(poses).mask.tolist() == [[False, True]] * 6
    assert Motion(poses).is_rigid_in_plane
    assert not Motion(poses, deformation_weights=torch.ones(6, 2)).is_rigid_in_plane
