"""Muon (Jordan et al., 2024), which gets further than Adam in a short training.

torch's own takes no convolutions, and computes in bfloat16, which is slow on most CPUs.
"""

from collections import defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor, nn

MOMENTUM = 0.95
# Layers with fewer inputs or outputs, such as the first and the last, are left to Adam.
LEAST_WIDTH = 12


class Muon(torch.optim.AdamW):
    """Wide layers step along their orthogonalised momentum, as far as Adam would at that rate."""

    def __init__(self, parameters: Iterable[nn.Parameter], learning_rate: float) -> None:
        super().__init__(parameters, learning_rate, betas=(0.9, 0.99), fused=True)

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        alike = defaultdict(list)
        for weight in group["params"]:
            if weight.grad is not None and weight.ndim > 1 and min(weight.shape[:2]) >= LEAST_WIDTH:
                alike[weight.shape].append((weight, self._ahead(weight, weight.grad)))
                weight.grad = None  # Adam then passes it by.
        for members in alike.values():
            directions = orthogonalised(torch.stack([ahead.flatten(1) for _, ahead in members]))
            rate = 0.2 * group["lr"] * max(directions.shape[1:]) ** 0.5
            for (weight, _), direction in zip(members, directions, strict=True):
                weight.sub_(direction.reshape(weight.shape), alpha=rate)
        super().step()

    def _ahead(self, weight: Tensor, gradient: Tensor) -> Tensor:
        """Nesterov's momentum."""
        if not (state := self.state[weight]):
            # AdamW expects a step in every state that it loads.
            state.update(momentum=torch.zeros_like(weight), step=torch.zeros(()))
        return gradient.lerp(state["momentum"].lerp_(gradient, 1 - MOMENTUM), MOMENTUM)


def orthogonalised(matrices: Tensor) -> Tensor:
    """(batch, rows, columns) with all singular values brought near 1, by Newton and Schulz."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalised(matrices.mT).mT
    x = matrices / torch.linalg.matrix_norm(matrices, keepdim=True).clamp_min(1e-20)
    for _ in range(5):
        gram = x @ x.mT
        x = x.baddbmm(gram.baddbmm(gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x
