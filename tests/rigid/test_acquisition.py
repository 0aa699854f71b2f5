import pytest
import torch

from mocobench.core.motion import Motion
from mocobench.core.scan import Scan
from mocobench.physics.coils import ring_maps
from mocobench.physics.geometry import pixel_axes
from mocobench.rigid.line_acquisition import LineAcquisition
from mocobench.rigid.measurement import Measurement
from mocobench.rigid.pose_step import PoseStep
from mocobench.rigid.prior import smooth
from mocobench.rigid.sensitivities import fit_maps, maps_at
from mocobench.rigid.shots.acquisition import ShotAcquisition
from mocobench.rigid.shots.layout import ShotLayout
from mocobench.tracks.simulated.forward_model import ForwardModel
from tests.helpers import assert_adjoint, random_complex, relative_error

SHAPE, SPACING = (45, 41), (2.0, 2.5)
LINES = torch.arange(SHAPE[1])
ORDERS = {
    "lines": LINES,
    "interleaved": LINES % 6,
    "partial and undersampled": torch.where((LINES % 2 == 0) & (LINES > 7), LINES // 2 % 4, -1),
    "blocks": LINES // 9,
}
pytestmark = pytest.mark.usefixtures("seeded")


@pytest.fixture
def image():
    """A texture that fades out well before the border."""
    rows, columns = pixel_axes(SHAPE, SPACING)
    return smooth(random_complex(*SHAPE), 1) * torch.exp(-(((rows**2 + columns**2) / 30**2) ** 2))


@pytest.fixture(params=ORDERS)
def shots(request):
    return ORDERS[request.param]


@pytest.fixture(params=[1, 4])
def maps(request):
    return fit_maps(ring_maps(request.param, SHAPE), torch.ones(SHAPE))


def draw_poses(shots):
    """Every third shot is at rest, and the second lies as the third does."""
    poses = (2 * torch.rand(len(LINES), 3) - 1) * torch.tensor([6, 2, 2]) * (LINES % 3 > 0)[:, None]
    poses[1] = poses[2]
    return poses[shots]


def recorded(shots, poses, maps, image, true_poses=None):
    """The model of a scan by the simulation, which is exact, so differences magnify no error."""
    motion = Motion(poses if true_poses is None else true_poses)
    kspace = ForwardModel(motion, maps_at(maps, SHAPE), shots >= 0, SPACING).forward(image[None])
    data = Measurement(Scan(kspace, shots, SPACING), 1, 1)
    if shots is LINES:
        return LineAcquisition(data, LINES, poses, maps, image)
    return ShotAcquisition(data, ShotLayout(kspace, shots), poses, maps)


def test_adjoint(shots, maps, image):
    model = recorded(shots, draw_poses(shots), maps, image)
    samples = random_complex(*model.samples.shape)
    assert_adjoint(model.forward, model.adjoint, random_complex(*SHAPE), samples)


def test_matches_the_simulation_of_a_head_that_moves_under_its_coils(shots, maps, image):
    model = recorded(shots, draw_poses(shots), maps, image)
    assert relative_error(model.forward(image), model.samples) < (0.02 if shots is LINES else 0.006)


@pytest.mark.parametrize("axis", range(3))
def test_jacobian_matches_finite_differences(shots, maps, image, axis):
    poses, step = draw_poses(shots), 0.1 * torch.eye(3)[axis]
    ahead, behind = (recorded(shots, poses, maps, image, poses + s) for s in (step, -step))
    expected = (ahead.samples - behind.samples) / 0.2
    assert relative_error(ahead.jacobian(image)[axis], expected) < 0.03


def test_the_residual_leads_back_to_the_true_maps(image):
    shots, true = ORDERS["interleaved"], fit_maps(ring_maps(4, SHAPE), torch.ones(SHAPE))
    poses = draw_poses(shots)
    samples = recorded(shots, poses, true, image).samples
    maps, errors = fit_maps(ring_maps(4, SHAPE).roll(4, 1), torch.ones(SHAPE)), []
    for _ in range(4):
        model = recorded(shots, poses, maps, image)
        errors.append(relative_error(model.forward(image), samples))
        maps = model.better_maps(image, samples - model.forward(image))
    assert errors[-1] < errors[0] / 4


def test_a_pose_far_outside_or_not_a_number_reads_no_foreign_memory(maps, image):
    shots = ORDERS["interleaved"]
    poses = torch.tensor([[0, 1e9, -1e9], [torch.nan] * 3, [170, -300, 300]]).repeat(2, 1)[shots]
    model = recorded(shots, poses, maps, image, torch.zeros_like(poses))
    assert model.forward(image).abs().max() < 10 * image.norm()
    assert model.adjoint(model.samples).isfinite().all()


def pose_step(model, image, free):
    weights = torch.full((len(LINES), 1, SHAPE[0]), 3e3)
    slopes = [*model.jacobian(image), 1j * model.forward(image)]
    return PoseStep(model, slopes, weights, LINES % 8, free, drift=1.0, is_hot=True)


def test_a_pose_step_finds_a_small_move_and_phase_of_the_free_shots(image):
    free = LINES % 8 == 3
    move = free[:, None] * torch.tensor([0.3, -0.1, 0.1, 0.05])
    model = recorded(LINES, 0 * move[:, :3], torch.ones(1, 1, 1) + 0j, image, move[:, :3])
    residual = 3e3 * (model.samples * torch.exp(1j * move[:, 3:, None]) - model.forward(image))
    change, left = pose_step(model, image, free).solve(residual)
    torch.testing.assert_close(change, move, atol=0.02, rtol=0)
    assert not change[~free].any()
    assert left.norm() < 0.5 * residual.norm()


def test_what_poses_leave_unexplained_is_symmetric(image):
    model = recorded(LINES, draw_poses(LINES % 8), torch.ones(1, 1, 1) + 0j, image)
    step = pose_step(model, image, LINES % 8 > 0)

    def unexplained(parts):
        return torch.view_as_real(step.unexplained(torch.view_as_complex(parts)))

    assert_adjoint(unexplained, unexplained, *torch.randn(2, len(LINES), 1, SHAPE[0], 2))
