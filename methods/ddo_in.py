"""Fit IM-MoCo's networks under a loss in both k-space and image space.

Numbers are those of the equations in section 2 of the DDO-IN paper, and so are the symbols:
f_c is the k-space that the networks predict (equation 1, `InrFit.predict`), f_o the measured one,
and M the corrupted lines. docs/methods.md has the printed and the released settings.
"""

from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor

from mocobench import Result, Scan, UserError
from mocobench.inr import InrSettings, fit_inr, mean_square
from mocobench.physics import centred_axis, ifft

TITLE = "DDO-IN"
MOTION_MODEL = ("brief", "non-rigid")


def low_pass(kspace: Tensor, share: float) -> Tensor:
    """Equation 2: H, which keeps the central `share` of the readout axis, as (readout, 1) flags."""
    length = len(kspace)
    distance = centred_axis(length, kspace.device).abs()[:, None]
    return 2 * distance < share * length if share < 1 else distance >= 0


def recompose(f_c: Tensor, f_o: Tensor, low: Tensor, predicted_lines: Tensor) -> Tensor:
    """Equation 3: predicted in the low band and on `predicted_lines`, and measured elsewhere."""
    return torch.where(low | predicted_lines, f_c, f_o)


def dynamic_weight(progress: float) -> float:
    """Equation 6: ω = 0.5 − t / 2T."""
    return 0.5 - progress / 2


def frequency_loss(f_hat: Tensor, f_o: Tensor, mask: Tensor, omega: float) -> Tensor:
    """Equations 7 and 9: the squared error, weighted ω on M and 1 − ω elsewhere."""
    per_line = mean_square(f_hat - f_o, dim=0)
    return (omega * per_line * mask + (1 - omega) * per_line * ~mask).mean()


def pixel_error(f_hat: Tensor, f_o: Tensor) -> Tensor:
    """Equations 4, 5 and 8: the squared error of i_c − i_o, under a unitary transform."""
    return mean_square(ifft(f_hat - f_o))


@dataclass(frozen=True)
class DualDomainLoss:
    mask: Tensor
    low_band: float
    complementary_mask: str
    weight_schedule: str
    pixel_loss: str
    balance_domains: bool

    def __call__(self, f_c: Tensor, f_o: Tensor, progress: float) -> Tensor:
        predicted_lines = {
            "printed": self.mask,
            "released": ~self.mask,
            "none": torch.ones_like(self.mask),
        }[self.complementary_mask]
        f_hat = recompose(f_c, f_o, low_pass(f_c, self.low_band), predicted_lines)
        omega = dynamic_weight(progress if self.weight_schedule == "linear" else 0)
        frequency = frequency_loss(f_hat, f_o, self.mask, omega)
        scale = {"unitary": 1, "unnormalised": 1 / f_o.numel(), "none": 0}[self.pixel_loss]
        pixel = scale * pixel_error(f_hat, f_o) if scale else 0
        if not self.balance_domains:
            return frequency + pixel
        return omega * frequency + (1 - omega) * pixel  # Equation 10


def correct(
    scan: Scan,
    mask: Tensor,
    *,
    low_band: float = 0.2,
    complementary_mask: Literal["released", "printed", "none"] = "released",
    weight_schedule: Literal["linear", "constant"] = "linear",
    pixel_loss: Literal["unitary", "unnormalised", "none"] = "unitary",
    balance_domains: bool = True,
    steps: int = 200,
    learning_rate: float = 0.01,
    entropy_weight: float = 0.01,
    levels: int = 16,
    log2_table_size: int = 19,
    hash_finest: bool = True,
    backend: Literal["auto", "numba", "triton", "tinycudann"] = "auto",
) -> Result:
    if not 0 <= low_band <= 1:
        raise UserError(f"Set low_band to a share between 0 and 1, not {low_band}.")
    loss = DualDomainLoss(
        mask, low_band, complementary_mask, weight_schedule, pixel_loss, balance_domains
    )
    settings = InrSettings(
        steps, learning_rate, entropy_weight, levels, log2_table_size, backend, hash_finest
    )
    return fit_inr(scan, mask, loss, settings)
