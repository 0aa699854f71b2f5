"""Movement groups: runs of corrupted lines, each taken to share one state of the head."""

import torch
from torch import Tensor

from mocobench.physics.fourier import fft, line_basis


def line_groups(mask: Tensor) -> Tensor:
    """Number each run of adjacent corrupted lines from 0. Clean lines get -1."""
    starts = mask & ~torch.cat([mask.new_zeros(1), mask[:-1]])
    return torch.where(mask, starts.cumsum(0) - 1, -1)


class Groups:
    """The groups of a (phase,) mask. Lines that were not measured neither join nor end one."""

    def __init__(self, mask: Tensor, measured: Tensor) -> None:
        self.of_line = torch.full_like(mask, -1, dtype=torch.long)
        """(phase,): each line's group, or -1."""
        self.of_line[measured] = line_groups(mask[measured])
        self.mask = self.of_line >= 0
        self.count = int(self.of_line.max()) + 1

        self._lines = self.mask.nonzero()[:, 0]
        self._group = self.of_line[self._lines]
        first = torch.searchsorted(self._group, self._group)
        self._slot = torch.arange(len(first), device=mask.device) - first
        # A group needs only its own few lines: a thin matrix product in place of a whole FFT.
        slots = int(self._slot.max()) + 1 if self.count else 0
        basis = line_basis(self._lines, len(mask))
        self._basis = basis.new_zeros(self.count, len(mask), slots)
        self._basis[self._group, :, self._slot] = basis.T

    def spectrum(self, still: Tensor, moved: Tensor) -> Tensor:
        """K-space with each group's lines from its own image, and all others from `still`.

        `still` and the result are (readout, phase), and `moved` is (group, readout, phase).
        """
        lines = (moved @ self._basis)[self._group, :, self._slot].T
        return fft(fft(still, dim=(-1,)).index_copy(-1, self._lines, lines), dim=(-2,))
