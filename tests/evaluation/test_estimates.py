from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation

from mocobench.core.case import Case
from mocobench.core.motion import Motion
from mocobench.core.stored_result import StoredResult
from mocobench.evaluation.estimates import line_scores, score_estimates
from tests.helpers import phantom_case, volume_scan

HEAD = torch.ones(32, 32, dtype=torch.bool)


def moving(poses, **deformation):
    return replace(phantom_case(matrix=32), motion=Motion(poses, **deformation))


def test_line_f1():
    found, true = torch.tensor([[1, 1, 1, 0, 0], [1, 1, 0, 1, 1]], dtype=torch.bool)
    assert line_scores(found, true)["line_f1"] == pytest.approx(4 / 7)


def test_pose_errors_are_means_over_the_lines_that_moved():
    poses = torch.zeros(32, 3)
    poses[3:5] = torch.tensor([0.0, 3, 4])
    scores = score_estimates(StoredResult(poses=np.zeros((32, 3), "f4")), moving(poses), HEAD)
    assert scores == pytest.approx(
        {"rotation_error": 0, "translation_error": 5, "endpoint_error": 5}
    )
    poses[3, 0] = 2
    exact = score_estimates(StoredResult(poses=poses.numpy()), moving(poses), HEAD)
    assert max(exact.values()) == 0


def test_a_field_is_compared_with_a_pose_or_a_deformation():
    """Content that moved 2 mm along readout is looked up 2 mm back."""
    field = np.zeros((1, 2, 8, 8), "f4")
    field[0, 0] = -2
    result = StoredResult(fields=field, groups=np.zeros(32, int))
    shifted = moving(torch.tensor([0.0, 2, 0]).expand(32, 3))
    deformed = moving(
        torch.zeros(32, 3),
        deformation=torch.tensor([1.0, 0])[:, None, None].expand(2, 32, 32),
        deformation_weights=torch.full((32,), -3.0),
    )
    errors = [score_estimates(result, case, HEAD)["endpoint_error"] for case in (shifted, deformed)]
    assert errors == pytest.approx([0, 1], abs=1e-4)


def test_unknown_motion_gives_no_scores():
    result = StoredResult(poses=np.ones((32, 3), "f4"), mask=np.ones(32, bool))
    assert score_estimates(result, replace(phantom_case(matrix=32), motion=None), HEAD) == {}


def test_errors_in_3d_are_the_angle_and_the_distances_between_the_poses():
    scan = volume_scan((8, 6, 5))
    poses = torch.zeros(6, 5, 6)
    poses[:, 3] = torch.tensor([90.0, 90, 0, 1, 2, 2])
    case = Case(scan, scan.image(), Motion(poses), "someone", "a volume")
    head = torch.zeros(scan.shape, dtype=torch.bool)
    head[0, 4, 4] = True
    point = np.array([-4 * 1, 1 * 2, 2 * 3])
    origin = Rotation.from_euler("xyz", [90, 90, 0], degrees=True).inv().apply(point - [1, 2, 2])
    scores = score_estimates(StoredResult(poses=np.zeros((6, 5, 6), "f4")), case, head)
    assert scores == pytest.approx(
        {
            "rotation_error": 120,
            "translation_error": 3,
            "endpoint_error": np.linalg.norm(origin - point),
        }
    )
