import pytest
import torch

from mocobench.core.motion import Motion
from mocobench.physics.coils import ring_maps
from mocobench.physics.geometry import pixel_axes
from mocobench.rigid.acquisition import Acquisition
from mocobench.rigid.pose_step import PoseStep
from mocobench.rigid.prior import smooth
from mocobench.rigid.sensitivities import GRID, enlarge
from mocobench.tracks.simulated.forward_model import ForwardModel
from tests.helpers import assert_adjoint, random_complex

SHAPE, SPACING = (48, 41), (2.0, 2.5)
LINES = torch.arange(SHAPE[1])


@pytest.fixture
def image():
    """A texture that fades out well before the border."""
    rows, columns = pixel_axes(SHAPE, SPACING)
    return smooth(random_complex(*SHAPE), 1) * torch.exp(-(((rows**2 + columns**2) / 30**2) ** 2))


@pytest.fixture
def poses():
    """Every third line is at rest."""
    return (2 * torch.rand(len(LINES), 3) - 1) * torch.tensor([6, 2, 2]) * (LINES % 3 > 0)[:, None]


def acquisition(poses, image, coils=1, blur=0.0):
    return Acquisition(LINES, poses, ring_maps(coils, (GRID, GRID)), image, SPACING, blur)


def simulated(poses, image, coils):
    """The simulation's samples. It is exact, so differences of them do not magnify any error."""
    maps = enlarge(ring_maps(coils, (GRID, GRID)), SHAPE)
    encoding = ForwardModel(Motion(poses), maps, LINES >= 0, SPACING)
    return encoding.forward(image[None]).permute(2, 1, 0)


@pytest.mark.parametrize("coils", [1, 4])
@pytest.mark.parametrize("scale", [0, 1])
def test_adjoint(image, poses, coils, scale):
    model = acquisition(scale * poses, image, coils, blur=2)
    samples = random_complex(len(LINES), SHAPE[0], coils)
    assert_adjoint(model.forward, model.adjoint, random_complex(*SHAPE), samples)


@pytest.mark.parametrize("coils", [1, 4])
def test_matches_the_simulation_of_a_head_that_moves_under_its_coils(image, poses, coils):
    expected = simulated(poses, image, coils)
    predicted = acquisition(poses, image, coils).forward(image)
    assert (predicted - expected).norm() < 0.02 * expected.norm()


@pytest.mark.parametrize("coils", [1, 4])
@pytest.mark.parametrize("axis", range(3))
def test_jacobian_matches_finite_differences(image, poses, axis, coils):
    step = 0.1 * torch.eye(3)[axis]
    ahead, behind = (simulated(poses + s, image, coils) for s in (step, -step))
    expected = (ahead - behind) / 0.2
    found = acquisition(poses, image, coils).jacobian(image)[:, axis]
    assert (found - expected).norm() < 0.03 * expected.norm()


def pose_step(model, image, free):
    weights = torch.full((len(LINES), SHAPE[0], 1), 1e7)
    return PoseStep(model, image, weights, LINES // 4, free, drift=1.0)


def test_a_pose_step_finds_a_small_move_of_the_free_shots(image):
    free = (LINES >= 12) & (LINES < 16)
    move = free[:, None] * torch.tensor([0.3, -0.1, 0.1])
    model = acquisition(0 * move, image)
    residual = acquisition(move, image).forward(image) - model.forward(image)
    change, left = pose_step(model, image, free).solve(residual)
    torch.testing.assert_close(change, move, atol=0.02, rtol=0)
    assert not change[~free].any()
    assert left.norm() < 0.2 * residual.norm()


def test_what_poses_leave_unexplained_is_symmetric(image, poses):
    step = pose_step(acquisition(poses[LINES // 4], image), image, LINES >= 4)

    def unexplained(parts):
        return torch.view_as_real(step.unexplained(torch.view_as_complex(parts)))

    assert_adjoint(unexplained, unexplained, *torch.randn(2, len(LINES), SHAPE[0], 1, 2))
