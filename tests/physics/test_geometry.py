import torch
from scipy.spatial.transform import Rotation

from mocobench.physics.geometry import rotation_matrices


def test_rotations_are_scipys_turns_about_fixed_axes():
    angles = 60 * torch.randn(4, 5, 3, dtype=torch.float64)
    expected = Rotation.from_euler("xyz", angles.view(-1, 3), degrees=True).as_matrix()
    torch.testing.assert_close(rotation_matrices(angles).view(-1, 3, 3), torch.tensor(expected))


def test_a_turn_in_2d_is_the_third_turn_in_3d():
    planar = rotation_matrices(torch.tensor([20.0]))
    torch.testing.assert_close(planar, rotation_matrices(torch.tensor([0, 0, 20.0]))[:2, :2])
