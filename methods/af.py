"""Autofocusing: move each group of lines back by the pose that sharpens the image most."""

import torch
from torch import Tensor

from mocobench import Result, Scan, UserError
from mocobench.kernels import AffineSampler
from mocobench.physics import Groups, gradient_entropy, ifft

TITLE = "AF"
MOTION_MODEL = ("brief",)


def pixel_maps(poses: Tensor, spacing: Tensor, centre: Tensor) -> Tensor:
    """(group, 2, 3) maps from a pixel of the still head to where each pose has taken it."""
    angle = poses[:, 0].deg2rad()
    turn = torch.stack([angle.cos(), -angle.sin(), angle.sin(), angle.cos()], dim=1).view(-1, 2, 2)
    linear = turn * spacing / spacing[:, None]
    offset = centre - linear @ centre + poses[:, 1:] / spacing
    return torch.cat([linear, offset[..., None]], dim=2)


def correct(scan: Scan, mask: Tensor, *, steps: int = 60, learning_rate: float = 1.0) -> Result:
    if steps < 1 or not learning_rate > 0:
        raise UserError(f"Set steps and learning_rate above 0, not {steps} and {learning_rate}.")
    groups = Groups(mask, scan.measured)
    if not groups.count or not scan.kspace.any():
        return Result(scan.image())
    kspace = scan.single_coil().to(torch.complex64)
    peak, device = ifft(kspace).abs().max(), kspace.device
    corrupted = ifft(kspace) / peak
    members = groups.of_line == torch.arange(groups.count, device=device)[:, None]
    sample = AffineSampler(ifft(kspace / peak * members[:, None]))

    spacing = torch.tensor(scan.spacing, dtype=torch.float32, device=device)
    centre = (torch.tensor(kspace.shape, device=device) // 2).float()
    # The search is in degrees and quarter pixels.
    units = torch.cat([spacing.new_ones(1), spacing / 4])
    guess = torch.zeros(groups.count, 3, device=device, requires_grad=True)

    def moved_back() -> Tensor:
        return ifft(groups.spectrum(corrupted, sample(pixel_maps(guess * units, spacing, centre))))

    optimiser = torch.optim.Adam([guess], lr=learning_rate)
    with torch.enable_grad():
        for _ in range(steps):
            optimiser.zero_grad()
            gradient_entropy(moved_back()).backward()
            optimiser.step()
    with torch.no_grad():
        poses = (guess * units)[groups.of_line] * groups.mask[:, None]
        return Result(moved_back() * peak, poses=poses)
