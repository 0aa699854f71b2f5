import ast
import math
from dataclasses import dataclass

import pytest
import torch
from scipy.spatial.transform import Rotation

from mocobench import Scan, UserError
from mocobench.physics import MotionEncoding, conjugate_gradient, encoding, fft, moving_coils
from mocobench.physics.coils import ring_maps
from mocobench.physics.gridding import Gridding
from mocobench.project import PACKAGE
from tests.helpers import (
    assert_adjoint,
    assert_gradient,
    phantom_case,
    psnr,
    random_complex,
    relative_error,
)


@dataclass
class Experiment:
    """Coils with a formula, so that the signal equation can be summed as it is written."""

    shape: tuple
    coils: int

    def __post_init__(self):
        axes = len(self.shape)
        self.spacing = (5.0, 6.0, 7.0)[:axes]
        self.sides = torch.tensor(self.shape) * torch.tensor(self.spacing).double()
        self.offsets = torch.cartesian_prod(*(torch.arange(n) - n // 2 for n in self.shape))
        self.positions = self.offsets * torch.tensor(self.spacing).double()
        self.receivers = torch.randn(self.coils, 1, axes).double() / 3
        self.maps = self.sensitivities(self.positions).view(-1, *self.shape).cfloat()
        self.measured = torch.rand(self.shape[1:]) < 20 / math.prod(self.shape[1:])
        self.measured[tuple(length // 2 for length in self.shape[1:])] = True
        # No pixel of the head leaves the field of view, beyond which no map is given.
        inside = (self.positions / self.sides).norm(dim=1).view(self.shape) < 0.36
        self.image = random_complex(*self.shape) * inside
        self.inside = inside
        shots = torch.randint(5, self.shape[1:])
        self.poses = (8 * torch.rand(5, 3 * (axes - 1)) - 4)[shots]

    def sensitivities(self, positions):
        if self.coils == 1:
            return torch.ones(1, len(positions), dtype=torch.complex128)
        shares = positions / self.sides
        falloff = -2 * (shares - self.receivers).square().sum(-1)
        return torch.exp(falloff + 3j * (shares * self.receivers).sum(-1))

    def direct(self, poses):
        axes = len(self.shape)
        waves = (self.offsets / self.sides).view(*self.shape, axes)
        head = self.positions[self.inside.flatten()]
        kspace = torch.zeros(self.maps.shape, dtype=torch.complex128)
        for line in self.measured.nonzero().tolist():
            pose = poses[*line].double()
            turn = Rotation.from_euler("xyz", pose[:3] if axes == 3 else [0, 0, pose[0]], True)
            moved = head @ torch.tensor(turn.as_matrix()[:axes, :axes]).T + pose[-axes:]
            seen = self.sensitivities(moved) * self.image[self.inside]
            kspace[:, :, *line] = seen @ torch.exp(-2j * torch.pi * (moved @ waves[:, *line].T))
        return kspace / math.prod(self.shape) ** 0.5

    def operator(self, poses, **options):
        parts = (self.maps.to(poses.device), self.measured.to(poses.device), self.spacing)
        return MotionEncoding(poses, *parts, signal=self.inside.to(poses.device), **options)


@pytest.fixture(params=[(30, 25), (26, 23, 24)], ids=["2D", "3D"])
def shape(request):
    return request.param


@pytest.fixture(params=[1, 4], ids=["one coil", "coils"])
def experiment(request, shape, seeded):
    return Experiment(shape, request.param)


def test_it_is_the_signal_equation(experiment):
    kspace = experiment.operator(experiment.poses).forward(experiment.image)
    error = relative_error(kspace, experiment.direct(experiment.poses))
    assert error < (6e-3 if experiment.coils > 1 else 2e-3)


def test_adjoint(experiment):
    operator = experiment.operator(experiment.poses)
    image, kspace = random_complex(*experiment.shape), random_complex(*experiment.maps.shape)
    assert_adjoint(operator.forward, operator.adjoint, image, kspace)


def test_gradients_for_the_image_and_the_kspace(experiment):
    operator = experiment.operator(experiment.poses)
    assert_gradient(operator.forward, experiment.image, 1, 1e-4)
    assert_gradient(operator.forward, experiment.image.real, 1, 1e-4)
    assert_gradient(operator.adjoint, random_complex(*experiment.maps.shape), 1, 1e-4)


@pytest.mark.parametrize("amplitude", [0, 1])
@pytest.mark.parametrize("part", ["turns", "shifts"])
def test_gradients_for_each_lines_pose_are_the_signal_equations(experiment, amplitude, part):
    poses = amplitude * experiment.poses
    is_turn = torch.arange(poses.shape[-1]) < poses.shape[-1] - len(experiment.shape)
    step = 0.02 * (is_turn if part == "turns" else ~is_turn)
    kspace = random_complex(*experiment.maps.shape)

    def forward(poses):
        return experiment.operator(poses).forward(experiment.image)

    assert_gradient(forward, poses, step, 0.01, experiment.direct)
    # <A x, y> and <x, Aᴴ y> are one function of the poses.
    operator = experiment.operator(poses.requires_grad_())
    (direct,) = torch.autograd.grad(forward(poses), poses, kspace)
    (through_adjoint,) = torch.autograd.grad(operator.adjoint(kspace), poses, experiment.image)
    assert relative_error(through_adjoint, direct) < 1e-4


def test_at_the_centre_of_kspace_a_shift_is_felt_through_the_coils_alone(shape):
    experiment = Experiment(shape, 4)
    experiment.image = experiment.inside.cfloat()
    centre = (slice(None), *(length // 2 for length in shape))
    assert_gradient(
        lambda poses: experiment.operator(poses).forward(experiment.image)[centre],
        0 * experiment.poses,
        0.02,
        0.03,
        lambda poses: experiment.direct(poses)[centre],
    )


def test_training_can_differentiate_through_a_step_of_the_poses():
    experiment = Experiment((30, 25), 1)

    def slope(poses):
        poses = poses if poses.requires_grad else poses.requires_grad_()
        image = experiment.operator(poses).adjoint(fft(experiment.image)[None])
        return torch.autograd.grad(image.abs().pow(4).sum(), poses, create_graph=True)[0]

    assert_gradient(slope, experiment.poses, 0.05, 0.02)


def test_a_head_at_rest_gives_the_fft_under_any_maps():
    maps, image = random_complex(3, 60, 51), random_complex(60, 51)
    operator = MotionEncoding(torch.zeros(51, 3), maps, torch.ones(51, dtype=bool), (1, 1))
    assert relative_error(operator.forward(image), fft(maps * image)) < 2e-4


def test_coarse_maps_in_small_batches_give_the_same(shape, monkeypatch):
    """As a large volume is done."""
    experiment = Experiment(shape, 4)
    monkeypatch.setattr(moving_coils, "VALUES_AT_ONCE", 1)
    monkeypatch.setattr(moving_coils, "POINTS", {2: 9, 3: 9})
    test_it_is_the_signal_equation(experiment)
    test_adjoint(experiment)


def test_a_volume_through_the_gridding_that_a_gpu_takes(monkeypatch):
    monkeypatch.setattr(encoding, "FinufftGridding", Gridding)
    test_gradients_for_each_lines_pose_are_the_signal_equations(
        Experiment((26, 23, 24), 4), 1, "turns"
    )


@pytest.mark.gpu
def test_a_gpu_gives_the_same(experiment):
    def forward(poses):
        return experiment.operator(poses).forward(experiment.image.cuda())

    def direct(poses):
        return experiment.direct(poses.cpu()).cuda()

    poses = experiment.poses.cuda()
    assert relative_error(forward(poses), direct(poses)) < 0.01
    assert_gradient(forward, poses, 0.02, 0.02, direct)


@pytest.mark.parametrize(("name", "error"), [("drift", 2e-4), ("multishot", 0.01)])
def test_it_predicts_what_the_simulator_recorded(name, error):
    case = phantom_case(name, matrix=128, noise=0)
    operator = case.scan.encoding(case.motion.poses, ring_maps(len(case.scan.kspace), (128, 128)))
    assert relative_error(operator.forward(case.reference), case.scan.kspace) < error


def test_least_squares_with_the_true_poses_and_estimated_maps_restores_the_head():
    case = phantom_case("multishot", matrix=96)
    operator = case.scan.encoding(case.motion.poses)
    target = operator.adjoint(case.scan.kspace)
    image = conjugate_gradient(operator.normal, target, target, 5)
    assert psnr(image, case.reference) > psnr(case.scan.image(), case.reference) + 8


def test_a_volume_scan_gives_its_encoding():
    experiment = Experiment((26, 23, 24), 4)
    kspace = experiment.direct(experiment.poses).cfloat()
    operator = Scan.from_kspace(kspace, experiment.spacing).encoding(
        experiment.poses, experiment.maps
    )
    assert relative_error(operator.forward(experiment.image), kspace) < 0.01


def test_the_simulator_does_not_use_it():
    for path in (PACKAGE / "tracks" / "simulated").glob("*.py"):
        nodes = list(ast.walk(ast.parse(path.read_text())))
        used = {getattr(node, key, None) for node in nodes for key in ("id", "attr")}
        assert not used & {"MotionEncoding", "Gridding", "FinufftGridding", "rotation_matrices"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"poses": torch.zeros(4, 3)}, r"shape \(6, 3\).*poses\[scan.shots\]"),
        ({"poses": torch.full((6, 3), torch.nan)}, "NaN"),
        ({"spacing": (1, 1, 1)}, "do not fit"),
        ({"measured": torch.zeros(6, dtype=bool)}, "at least one"),
        ({"maps": random_complex(2, 8, 6).requires_grad_()}, "no gradient for coil maps"),
        ({"maps": random_complex(2, 9, 6)}, r"image has shape \(8, 6\). Give shape \(9, 6\)"),
    ],
)
def test_what_it_cannot_take_is_named(change, message):
    given = {"poses": torch.zeros(6, 3), "maps": random_complex(2, 8, 6), "spacing": (1, 1)}
    given["measured"] = torch.ones(6, dtype=bool)
    with pytest.raises(UserError, match=message):
        MotionEncoding(**given | change).forward(torch.ones(8, 6))
