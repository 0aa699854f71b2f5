from dataclasses import replace

import numpy as np
import pytest
import torch

from mocobench.core.motion import Motion
from mocobench.core.stored_result import StoredResult
from mocobench.evaluation.estimates import line_scores, score_estimates
from tests.helpers import phantom_case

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
