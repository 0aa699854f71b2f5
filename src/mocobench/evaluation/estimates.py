"""Scores for what a method estimated: corrupted lines, rigid poses and motion fields."""

import torch
from scipy import ndimage
from scipy.spatial.transform import Rotation
from torch import Tensor

from mocobench.core.case import Case
from mocobench.core.motion import Motion
from mocobench.core.scan import Scan
from mocobench.core.stored_result import FIELD_STRIDE, StoredResult
from mocobench.physics.fourier import centred_axis
from mocobench.physics.geometry import rotation_matrices


def score_estimates(result: StoredResult, case: Case, head: Tensor) -> dict[str, float]:
    """Motion errors are means over the lines that truly moved. Unknown motion gives no scores."""
    scores: dict[str, float] = {}
    if (truth := case.motion) is None:
        return scores
    if result.mask is not None:
        scores |= line_scores(torch.from_numpy(result.mask), truth.mask)
    if not truth.mask.any():
        return scores
    if result.poses is not None and truth.deformation is None:
        found, true = torch.from_numpy(result.poses)[truth.mask], truth.poses[truth.mask]
        shifts = slice(-case.scan.dimensions, None)
        scores["rotation_error"] = _rotation_error(found, true)
        scores["translation_error"] = float((found - true)[:, shifts].norm(dim=1).mean())
    if result.poses is not None or result.fields is not None:
        scores["endpoint_error"] = _endpoint_error(result, truth, case.scan, head)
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


def _rotation_error(found: Tensor, true: Tensor) -> float:
    """The mean angle in degrees of the turn from one pose (line, 3 or 6) to the other."""
    if found.shape[1] == 3:
        return float((found - true)[:, 0].abs().mean())
    ours, theirs = (Rotation.from_euler("xyz", x[:, :3].numpy(), True) for x in (found, true))
    return float(torch.tensor((ours * theirs.inv()).magnitude()).rad2deg().mean())


def _endpoint_error(result: StoredResult, truth: Motion, scan: Scan, head: Tensor) -> float:
    """The mean distance in mm between where the estimate and the truth look for each pixel."""
    sampled = (slice(None, None, FIELD_STRIDE),) * scan.dimensions
    axes = (centred_axis(n) * step for n, step in zip(scan.shape, scan.spacing, strict=True))
    inside = head[sampled]
    here = torch.stack([x[sampled][inside] for x in torch.meshgrid(*axes, indexing="ij")]).float()

    size = truth.poses.shape[-1]
    poses = 0 * truth.poses if result.poses is None else torch.from_numpy(result.poses)
    groups = torch.full(scan.shots.shape, -1) if result.groups is None else result.groups
    lines = torch.cat([torch.as_tensor(groups)[..., None], poses, truth.states()], -1).float()
    # A volume has many thousands of lines, but few distinct states.
    states, counts = lines[truth.mask].unique(dim=0, return_counts=True)
    total = 0.0
    for group, pose, state, count in zip(*states.split([1, size, 7], 1), counts, strict=True):
        if result.fields is not None and group >= 0:
            found = here + torch.from_numpy(result.fields[int(group)])[:, inside]
        else:
            found = _origins(here, pose)
        true = _origins(here, state[:size])
        if truth.deformation is not None:
            true = true + state[6] * _look_up(truth.deformation, true, scan)
        total += float(count * (found - true).norm(dim=0).mean())
    return total / int(counts.sum())


def _origins(points: Tensor, pose: Tensor) -> Tensor:
    """Where the `points` (axis, point) lay before the head took `pose`."""
    return rotation_matrices(pose[: -len(points)]).T @ (points - pose[-len(points) :, None])


def _look_up(field: Tensor, points: Tensor, scan: Scan) -> Tensor:
    pixels = points / torch.tensor(scan.spacing)[:, None] + torch.tensor(scan.shape)[:, None] // 2
    parts = (
        ndimage.map_coordinates(part, pixels.numpy(), order=1, mode="nearest")
        for part in field.numpy()
    )
    return torch.stack([torch.from_numpy(part) for part in parts])
