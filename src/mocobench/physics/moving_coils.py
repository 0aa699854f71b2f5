"""Coils that stay put, as a moving head sees them."""

from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn import functional

from mocobench.physics.geometry import Spacing, rotation_matrices

# What a move changes in the maps is smooth, so it is found on this many points a side.
POINTS = {2: 48, 3: 24}
# About this many poses, with the furthest along each axis, stand for all others.
EXAMPLES = 24
# Slopes are differences over this many mm or degrees either way, and count as a move of REACH.
STEP, REACH = 0.5, 3.0
# Where there is no signal, the maps still count for this share of their weight at its peak.
BACKGROUND = 0.003
# Shared maps join until this share of the coil images is left unexplained.
TOLERANCE = 2e-3
# Bounds the memory of intermediate images.
VALUES_AT_ONCE = 2**22


class MovingCoils:
    """The maps in every pose, as mixtures of a few shared ones: S(R r + t) ≈ Σₖ mₖ Bₖ(r).

    So any number of poses costs one transform for each Bₖ. The first Bₖ are the maps themselves,
    which makes a head at rest exact. Up to `extra_maps` others follow what moves change, where
    there is `signal`.
    """

    def __init__(
        self, maps: Tensor, poses: Tensor, spacing: Spacing, signal: Tensor | None, extra_maps: int
    ) -> None:
        """`poses` is (line, 3 or 6). `signal` covers the maps' field of view, at any size."""
        self._maps, self._extra = maps, maps[:0]
        self.mixtures = maps.new_ones(len(poses), 1, 1)
        """(line, shared map, coil), with a gradient if the poses have one."""
        if len(maps) == 1 and maps.eq(maps.flatten()[0]).all():
            return
        self._lengths = torch.tensor(maps.shape[1:], device=maps.device)
        self._spacing = poses.new_tensor(spacing)
        coarse = [min(length, POINTS[len(spacing)]) for length in maps.shape[1:]]
        pixels = (torch.linspace(0, n - 1, m) for n, m in zip(maps.shape[1:], coarse, strict=True))
        offsets = torch.cartesian_prod(*pixels).to(poses) - self._lengths // 2
        self._points = offsets * self._spacing

        distinct, which = poses.detach().unique(dim=0, return_inverse=True)
        rest = self._seen(0 * distinct[:1])[0]
        examples = self._seen(_examples(distinct)) - rest
        allowed = TOLERANCE**2 * len(examples)
        if poses.requires_grad:
            slopes = REACH * self._slopes(distinct[:: -(-len(distinct) // 2)])
            examples = torch.cat([examples, slopes.flatten(0, 1)])
        weights = _weights(signal, coarse, rest)
        extra, dual = _span(rest, examples.flatten(0, 1), weights, allowed, extra_maps)
        self._extra = extra.unflatten(1, coarse)
        self._splines = [
            _spline(m, n).to(maps) for m, n in zip(coarse, maps.shape[1:], strict=True)
        ]

        batches = distinct.split(max(1, VALUES_AT_ONCE // (poses.shape[1] * rest.numel())))
        changes = torch.cat([(self._seen(batch) - rest) @ dual for batch in batches])
        mixtures = (torch.eye(*changes.shape[1:], device=maps.device) + changes)[which]
        if poses.requires_grad:
            # This term is zero, but gives each line its own gradient where many share a pose.
            slopes = torch.cat([self._slopes(batch) @ dual for batch in batches])
            for slope, offset in zip(slopes.unbind(1), (poses - poses.detach()).T, strict=True):
                mixtures = mixtures + offset[:, None, None] * slope[which]
        self.mixtures = mixtures.mT

    def shared_maps(self) -> Iterator[Tensor]:
        """The Bₖ in batches (map, *shape). They are made as needed, since a volume's are large."""
        count = max(1, VALUES_AT_ONCE // self._maps[0].numel())
        yield from self._maps.split(count)
        for start in range(0, len(self._extra), count):
            batch = self._extra[start : start + count]
            for spline in self._splines:
                batch = batch.movedim(1, -1) @ spline
            yield batch

    def _seen(self, poses: Tensor) -> Tensor:
        """(pose, coil, point): the maps where each pose takes the head's points."""
        dimensions = len(self._lengths)
        turns, shifts = rotation_matrices(poses[:, :-dimensions]), poses[:, None, -dimensions:]
        pixels = (self._points @ turns.mT + shifts) / self._spacing + self._lengths // 2
        grid = (2 * pixels / (self._lengths - 1).clamp_min(1) - 1).flip(-1)
        grid = grid.expand(2, *[1] * (dimensions - 2), -1, -1, -1)
        parts = torch.view_as_real(self._maps).movedim(-1, 0)
        parts = functional.grid_sample(parts, grid, "bilinear", "border", align_corners=True)
        return torch.complex(*parts).view(len(self._maps), len(poses), -1).transpose(0, 1)

    def _slopes(self, poses: Tensor) -> Tensor:
        """(pose, parameter, coil, point): how those change with each number of the pose."""
        steps = STEP * torch.eye(poses.shape[1], device=poses.device)
        ahead, behind = (self._seen((poses[:, None] + x).flatten(0, 1)) for x in (steps, -steps))
        return ((ahead - behind) / (2 * STEP)).unflatten(0, poses.shape)


def _examples(poses: Tensor) -> Tensor:
    spread = torch.arange(0, len(poses), -(-len(poses) // EXAMPLES), device=poses.device)
    return poses[torch.cat([spread, poses.argmin(0), poses.argmax(0)]).unique()]


def _weights(signal: Tensor | None, coarse: list[int], like: Tensor) -> Tensor:
    """(point,): how much an error in the maps matters."""
    if signal is None:
        return torch.ones_like(like[0].real)
    levels = functional.interpolate(signal.detach().to(like).abs()[None, None], coarse, mode="area")
    return levels.flatten() / levels.max().clamp_min(1e-30) + BACKGROUND


def _span(
    rest: Tensor, examples: Tensor, weights: Tensor, allowed: float, most: int
) -> tuple[Tensor, Tensor]:
    """The fewest maps (map, point) that span `examples` together with `rest`.

    They leave `allowed` times the energy of `rest`, unless that takes more than `most`. The second
    result (point, shared map) takes any map to its mixture.
    """
    weighted = rest * weights
    inverse = torch.linalg.pinv(weighted, rtol=1e-3)
    left = examples * weights
    left = (left - left @ inverse @ weighted).to(torch.complex128)
    energies, vectors = torch.linalg.eigh(left @ left.mH)
    kept = energies.cumsum(0) > allowed * weighted.abs().square().sum()
    kept[: max(0, len(kept) - most)] = False
    extra = ((vectors[:, kept] / energies[kept].sqrt()).mH @ left).to(rest)
    dual = torch.cat([inverse, extra.mH - inverse @ (weighted @ extra.mH)], 1)
    return extra / weights, weights[:, None] * dual


def _spline(coarse: int, fine: int) -> Tensor:
    """The (coarse, fine) matrix of cubic interpolation between two axes with the same ends."""
    from scipy.interpolate import CubicSpline  # Slow to import, and most methods never get here.

    if coarse == fine:
        return torch.eye(fine)
    spline = CubicSpline(torch.linspace(0, 1, coarse), torch.eye(coarse))
    return torch.from_numpy(spline(torch.linspace(0, 1, fine))).T
