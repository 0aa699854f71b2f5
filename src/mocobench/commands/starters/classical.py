"""Damp the lines of k-space that motion corrupted."""

import torch

from mocobench import Scan
from mocobench.physics.fourier import ifft

TITLE = "NAME"  # As tables show it.


# Ask for `mask` only if you need it. Arguments with defaults are parameters that a config can set.
def correct(scan: Scan, mask: torch.Tensor, *, keep: float = 0.5) -> torch.Tensor:
    kspace = scan.single_coil()  # (readout, phase). `scan.kspace` has every coil.
    # Return (readout, phase), real or complex, on the scale of the input.
    return ifft(torch.where(mask, keep * kspace, kspace))
