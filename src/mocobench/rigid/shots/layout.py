"""All about a scan's shots that does not depend on the poses.

If every shot's lines are a multiple of P apart, a shot sees only the image folded P times, which
takes a short Fourier transform. Each shot moves the image anyway, so the scanner's pixels can be
whichever fold evenly.
"""

import math

import torch
from torch import Tensor

from mocobench.physics.fourier import resize_centred
from mocobench.rigid.shots.kernels import LANES

# A non-uniform FFT is quicker with more shots than this, with folded images of more than so many
# times the k-space, or with transforms of them that take so many times a whole image's.
MOST_SHOTS, MOST_FOLDED, MOST_WORK = 64, 16, 4


class ShotLayout:
    def __init__(self, kspace: Tensor, shots: Tensor) -> None:
        """`shots` (phase,) is -1 for lines that are left out."""
        height, width = kspace.shape[1:]
        members = shots == shots[shots >= 0].unique()[:, None]
        slots = (~members).byte().argsort(dim=1, stable=True)[:, : int(members.sum(1).max())]
        is_filled = members.gather(1, slots)
        slots = slots.where(is_filled, slots[:, :1])
        self.lines, self.first_lines = slots[is_filled], slots[:, 0]
        self.filled = None if is_filled.all() else is_filled.flatten().nonzero()[:, 0]

        self.period = period = math.gcd(*(slots - slots[:, :1]).flatten().tolist()) or width
        gap, step = -(-width // period), LANES // 2
        self.grid = (step * -(-height // step), period * gap)
        """The scanner's pixels, along readout and phase."""
        is_few = len(slots) <= min(MOST_SHOTS, MOST_FOLDED * period)
        self.is_quick = is_few and slots.numel() * gap <= MOST_WORK * width**2

        offsets, places = slots - width // 2, torch.arange(max(period, gap), device=slots.device)
        self.twiddles = _waves(offsets[:, :1] * places[:period], period).numpy()
        waves = _waves(offsets[..., None] * (places[:gap] - self.grid[1] // 2), self.grid[1])
        self.transform = waves * (math.sqrt(height * width) / math.prod(self.grid))
        """(shot, slot, row of the folded image)."""
        # Along readout, samples lie as an FFT gives them, which spares it every shift.
        self.steps = torch.fft.fftfreq(self.grid[0], 1 / self.grid[0], device=slots.device).round()
        padded = resize_centred(kspace.permute(2, 0, 1)[self.lines], self.grid[:1])
        self.samples = (torch.fft.ifftshift(padded, -1) * (1 - 2 * (self.steps % 2))).contiguous()


def _waves(turns: Tensor, length: int) -> Tensor:
    return torch.exp(turns % length * (-2j * torch.pi / length))
