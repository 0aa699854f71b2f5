"""Fit an image network and a motion network to the scan (Al-Haj Hemidi et al., MICCAI 2024)."""

from typing import Literal

from torch import Tensor

from mocobench import Result, Scan
from mocobench.inr import InrSettings, fit_inr, mean_square

TITLE = "IM-MoCo"
MOTION_MODEL = ("brief", "non-rigid")


def data_consistency(predicted: Tensor, measured: Tensor, progress: float) -> Tensor:
    """The mean squared error over real and imaginary parts."""
    return mean_square(predicted - measured) / 2


def correct(
    scan: Scan,
    mask: Tensor,
    *,
    steps: int = 200,
    learning_rate: float = 0.01,
    entropy_weight: float = 0.01,
    levels: int = 16,
    log2_table_size: int = 19,
    hash_finest: bool = True,
    backend: Literal["auto", "numba", "triton", "tinycudann"] = "auto",
) -> Result:
    settings = InrSettings(
        steps, learning_rate, entropy_weight, levels, log2_table_size, backend, hash_finest
    )
    return fit_inr(scan, mask, data_consistency, settings)
