"""Scores for what a method estimated: corrupted lines, rigid poses and motion fields."""

import torch
from torch import Tensor

from mocobench.core.case import Case
from mocobench.core.stored_result import FIELD_STRIDE, StoredResult
from mocobench.physics.geometry import pixel_axes, unmove
from mocobench.tracks.simulated.warps import Resampling

SAMPLED = (slice(None, None, FIELD_STRIDE),) * 2


def score_estimates(result: StoredResult, case: Case, head: Tensor) -> dict[str, float]:
    """Motion errors are means over the lines that truly moved."""
    scores: dict[str, float] = {}
    if result.mask is not None:
        scores |= line_scores(torch.from_numpy(result.mask), case.mask)
    if not case.mask.any():
        return scores
    if result.poses is not None and case.motion.deformation is None:
        error = (torch.from_numpy(result.poses) - case.motion.poses)[case.mask]
        scores["rotation_error"] = float(error[:, 0].abs().mean())
        scores["translation_error"] = float(error[:, 1:].norm(dim=1).mean())
    if result.poses is not None or result.fields is not None:
        distances = [
            (_estimated_field(result, case, line) - _true_field(case, line)).norm(dim=0)
            for line in case.mask.nonzero()[:, 0].tolist()
        ]
        scores["endpoint_error"] = float(torch.stack(distances)[:, head[SAMPLED]].mean())
    return scores


def line_scores(found: Tensor, true: Tensor) -> dict[str, float]:
    hits, false_alarms, misses = (
        int(x.sum()) for x in (found & true, found & ~true, ~found & true)
    )
    errors = false_alarms + misses
    return {
        "line_hits": hits,
        "line_false_alarms": false_alarms,
        "line_misses": misses,
        "line_f1": 2 * hits / (2 * hits + errors) if errors else 1.0,
    }


def _positions(case: Case) -> Tensor:
    """(2, readout, phase): the positions in mm at which fields are compared."""
    axes = torch.broadcast_tensors(*pixel_axes(case.reference.shape, case.scan.spacing))
    return torch.stack([axis[SAMPLED] for axis in axes])


def _rigid_field(case: Case, pose: list[float]) -> Tensor:
    here = _positions(case)
    return torch.stack(unmove(here[0], here[1], pose)) - here


def _true_field(case: Case, line: int) -> Tensor:
    motion = case.motion
    field = _rigid_field(case, motion.poses[line].tolist())
    if motion.deformation is None or motion.deformation_weights is None:
        return field
    lookup = Resampling(list(_positions(case) + field), case.reference.shape, case.scan.spacing)
    deformation = torch.view_as_real(lookup.forward(torch.complex(*motion.deformation)))
    return field + motion.deformation_weights[line] * deformation.movedim(-1, 0)


def _estimated_field(result: StoredResult, case: Case, line: int) -> Tensor:
    if result.fields is not None and result.groups is not None and result.groups[line] >= 0:
        return torch.from_numpy(result.fields[result.groups[line]])
    return _rigid_field(case, [0, 0, 0] if result.poses is None else result.poses[line].tolist())
