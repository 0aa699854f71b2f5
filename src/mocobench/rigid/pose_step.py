"""The linearised least-squares problem for the poses, with the image held fixed."""

import torch
from torch import Tensor

from mocobench.rigid.acquisition import Acquisition

# Keeps a step to about a degree, a mm or a radian where the data says nothing.
DAMPING = 1.0
# Hot rounds leave out the samples within this many cycles per pixel of the centre. They are so
# strong, and so easily matched by the image, that they would hold the poses back.
CENTRE = 0.08
# During shots that are left out, the head may well have moved by this many mm or degrees.
UNSEEN_MOVE = 0.5


class PoseStep:
    """Finds the change of poses that best explains a weighted residual (line, coil, readout).

    Taking what it explains out of the image's normal equations solves for both at once. Taking
    turns instead would crawl, since an image can absorb most of an error in the poses.
    """

    def __init__(
        self,
        model: Acquisition,
        slopes: list[Tensor],
        weights: Tensor,
        shots: Tensor,
        free: Tensor,
        drift: float,
        is_hot: bool,
    ) -> None:
        """`slopes` has the samples' change with each number of the pose, and then any others."""
        lines, size = model.lines, len(slopes)
        if is_hot:
            weights = weights * (torch.hypot(*model.frequencies) >= CENTRE)[:, None]
        weighted = slopes[0].new_empty(len(lines), size, *slopes[0].shape[1:])
        for slope, place in zip(slopes, weighted.unbind(1), strict=True):
            torch.mul(slope, weights, out=place)
        self.slopes = torch.view_as_real(weighted).flatten(2)
        present, self.shot_of = shots[lines].unique(return_inverse=True)
        self.members = (shots[:, None] == present).float()
        self.sums = self.members[lines].T
        blocks = (self.sums @ (self.slopes @ self.slopes.mT).flatten(1)).view(-1, size, size)

        current = model.poses[self.sums.argmax(1)].double()
        stiffness = _stiffness(current, present, drift)
        identity = current.new_ones(size).diag()
        self.pull = stiffness @ current @ identity[:3]
        self.unknown = (self.members[free].sum(0) > 0).nonzero()[:, 0]
        stiffness = stiffness[self.unknown][:, self.unknown]
        data_term = torch.block_diag(*(blocks[self.unknown] + DAMPING * identity))
        hessian = data_term + torch.kron(stiffness.contiguous(), identity[:, :3] @ identity[:3])
        self.factor = torch.linalg.cholesky(hessian)

    def solve(self, residual: Tensor) -> tuple[Tensor, Tensor]:
        """The change for each line (phase, number), and the residual that it leaves."""
        change = self._change(residual, self.pull)
        return self.members @ change, self._without(change, residual)

    def unexplained(self, residual: Tensor) -> Tensor:
        """The linear part of `solve`'s residual."""
        return self._without(self._change(residual, 0), residual)

    def _change(self, residual: Tensor, pull: Tensor | float) -> Tensor:
        parts = torch.view_as_real(residual).flatten(1)[:, None]
        gradient = (self.sums @ (parts @ self.slopes.mT)[:, 0]).double() - pull
        change = torch.zeros_like(gradient)
        column = gradient[self.unknown].view(-1, 1)
        column = torch.linalg.solve_triangular(self.factor, column, upper=False)
        column = torch.linalg.solve_triangular(self.factor.T, column, upper=True)
        change[self.unknown] = column.view(len(self.unknown), -1)
        return change.float()

    def _without(self, change: Tensor, residual: Tensor) -> Tensor:
        parts = torch.view_as_real(residual).flatten(1)[:, None]
        left = parts.baddbmm(change[self.shot_of, None], self.slopes, alpha=-1)
        return torch.view_as_complex(left.view(*residual.shape, 2))


def _stiffness(poses: Tensor, times: Tensor, drift: float) -> Tensor:
    """(shot, shot): springs between successive shots, which go slack across a jump or a gap."""
    differences = poses.new_ones(len(poses)).diag().diff(dim=0)
    unseen = UNSEEN_MOVE**2 * (times.diff() > 1)
    springs = 1 / (poses.diff(dim=0).square().sum(1) + drift**2 + unseen)
    return differences.T @ (springs[:, None] * differences)
