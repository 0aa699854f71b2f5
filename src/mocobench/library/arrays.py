"""Taking in arrays and tensors of any type, layout and scale."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from mocobench.errors import UserError

# Single precision holds these peaks with room to spare, and the squares of the ordinary ones.
PEAKS, ORDINARY_PEAKS = (1e-30, 1e30), (1e-6, 1e6)


def as_tensor(values: Any, name: str) -> Tensor:
    """Finite numbers in double precision, without a gradient."""
    if not isinstance(values, Tensor):
        array = np.asarray(values) if hasattr(values, "__array__") else np.asarray(None)
        if array.dtype.kind not in "biufc":
            kind = f"an array of {array.dtype}" if array.ndim else f"a {type(values).__name__}"
            raise UserError(f"The {name} is {kind}. Give a NumPy array or a tensor of numbers.")
        values = torch.from_numpy(array.astype(complex if array.dtype.kind == "c" else float, "C"))
    tensor = values.detach().to(torch.complex128 if values.is_complex() else torch.float64)
    if not tensor.numel():
        raise UserError(f"The {name} is empty: its shape is {tuple(tensor.shape)}.")
    if not tensor.isfinite().all():
        raise UserError(f"The {name} holds NaN or infinity. Replace them, as nan_to_num does.")
    return tensor.resolve_conj().contiguous()


def as_image(values: Any, name: str) -> Tensor:
    """One slice, on the CPU."""
    image = as_tensor(values, name).cpu()
    if image.ndim != 2:
        raise UserError(
            f"The {name} has shape {tuple(image.shape)}. Give one slice, as (readout, phase)."
        )
    return image


def peak_of(values: Tensor, name: str) -> float:
    peak = float(values.abs().max())
    if not peak:
        raise UserError(f"The {name} holds nothing but zeros.")
    if not PEAKS[0] <= peak <= PEAKS[1]:
        raise UserError(f"The {name} peaks at {peak:.3g}, beyond single precision. Rescale it.")
    return peak


def unit_for(peak: float) -> float:
    """What to divide by, to work near 1. As a power of two, it changes no rounding."""
    return 1.0 if ORDINARY_PEAKS[0] <= peak <= ORDINARY_PEAKS[1] else 2.0 ** round(math.log2(peak))


def single(values: Tensor) -> Tensor:
    return values.to(torch.complex64 if values.is_complex() else torch.float32)
