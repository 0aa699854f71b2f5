"""The noise of the receivers."""

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor


def white_noise(like: Tensor, rng: Generator) -> Tensor:
    """Unit variance in the real and in the imaginary part."""
    parts = rng.standard_normal((*like.shape, 2), dtype=np.float32)
    return torch.view_as_complex(torch.from_numpy(parts)).to(like.device)


def couple_coils(white: Tensor, correlation: float, spread: float, rng: Generator) -> Tensor:
    """Mix `white` (coil, ...), keeping its mean variance.

    Coils n apart correlate by `correlation` to the power n, and the noisiest has `spread` times
    the σ of the quietest.
    """
    coils = np.arange(len(white))
    mixing = np.linalg.cholesky(correlation ** np.abs(coils[:, None] - coils))
    levels = rng.permutation(np.geomspace(1, spread, len(coils)))
    gains = levels / np.sqrt(np.mean(levels**2)) * np.exp(2j * np.pi * rng.random(len(coils)))
    return torch.tensordot(torch.from_numpy(gains[:, None] * mixing).to(white), white, 1)
