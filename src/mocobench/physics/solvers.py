"""Iterative least squares."""

from collections.abc import Callable

import torch
from torch import Tensor


def conjugate_gradient(
    normal: Callable[[Tensor], Tensor], target: Tensor, start: Tensor, steps: int
) -> Tensor:
    """Solve `normal(x) = target` for a Hermitian, positive semi-definite operator."""
    tiny = torch.finfo(target.dtype).tiny
    solution = start
    direction = residual = target - normal(start)
    energy = real_dot(residual, residual)
    for _ in range(steps):
        mapped = normal(direction)
        length = energy / real_dot(direction, mapped).clamp_min(tiny)
        solution = solution + length * direction
        residual = residual - length * mapped
        previous, energy = energy, real_dot(residual, residual)
        direction = residual + energy / previous.clamp_min(tiny) * direction
    return solution


def real_dot(left: Tensor, right: Tensor) -> Tensor:
    return torch.vdot(left.flatten(), right.flatten()).real
