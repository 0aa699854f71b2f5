"""The linearised least-squares problem for the poses, with the image held fixed."""

import torch
from torch import Tensor

from mocobench.rigid.acquisition import Acquisition
from mocobench.rigid.measurement import frequencies

# Keeps a step to about a degree or a mm where the data says nothing.
DAMPING = 1.0
# Samples within this many cycles per pixel of the centre are left out. They are so strong, and so
# easily matched by the image, that they would hold the poses back.
CENTRE = 0.08


class PoseStep:
    """Finds the change of poses that best explains a residual (line, readout, coil).

    Taking what it explains out of the image's normal equations solves for both at once. Taking
    turns instead would crawl, since an image can absorb most of an error in the poses.
    """

    def __init__(
        self,
        model: Acquisition,
        image: Tensor,
        weights: Tensor,
        shots: Tensor,
        free: Tensor,
        drift: float,
    ) -> None:
        lines, jacobian = model.lines, model.jacobian(image)
        radii = frequencies(model.shape, (1, 1), lines).abs()
        jacobian = jacobian * (radii >= CENTRE)[:, None, :, None]
        present, self.shot_of = shots[lines].unique(return_inverse=True)
        self.members = (shots[:, None] == present).float()
        count = len(present)
        self.slopes = torch.view_as_real(jacobian).flatten(2)
        self.weighted = torch.view_as_real(jacobian * weights[:, None]).flatten(2)
        self.sums = self.members[lines].T
        blocks = (self.sums @ (self.weighted @ self.slopes.mT).flatten(1)).view(count, 3, 3)

        current = model.poses[self.sums.argmax(1)].double()
        stiffness = _stiffness(current, present, drift)
        self.pull = stiffness @ current
        identity = current.new_ones(3).diag()
        self.unknown = (self.members[free].sum(0) > 0).nonzero()[:, 0]
        stiffness = stiffness[self.unknown][:, self.unknown]
        data_term = torch.block_diag(*(blocks[self.unknown] + DAMPING * identity))
        hessian = data_term + torch.kron(stiffness.contiguous(), identity)
        self.factor = torch.linalg.cholesky(hessian)

    def solve(self, residual: Tensor) -> tuple[Tensor, Tensor]:
        """The change of each line's pose (phase, 3), and the residual that it leaves."""
        change = self._change(residual, self.pull)
        return self.members @ change, residual - self._effect(change).view_as(residual)

    def unexplained(self, residual: Tensor) -> Tensor:
        """The linear part of `solve`'s residual."""
        return residual - self._effect(self._change(residual, 0)).view_as(residual)

    def _change(self, residual: Tensor, pull: Tensor | float) -> Tensor:
        parts = torch.view_as_real(residual).flatten(1)[:, None]
        gradient = (self.sums @ (self.weighted * parts).sum(2)).double() - pull
        change = torch.zeros_like(gradient)
        column = gradient[self.unknown].view(-1, 1)
        column = torch.linalg.solve_triangular(self.factor, column, upper=False)
        column = torch.linalg.solve_triangular(self.factor.T, column, upper=True)
        change[self.unknown] = column.view(-1, 3)
        return change.float()

    def _effect(self, change: Tensor) -> Tensor:
        parts = change[self.shot_of, None] @ self.slopes
        return torch.view_as_complex(parts.view(-1, 2))


def _stiffness(poses: Tensor, times: Tensor, drift: float) -> Tensor:
    """(shot, shot): springs between successive shots, which go slack across a jump."""
    differences = poses.new_ones(len(poses)).diag().diff(dim=0)
    springs = 1 / (poses.diff(dim=0).square().sum(1) + drift**2 * times.diff())
    return differences.T @ (springs[:, None] * differences)
