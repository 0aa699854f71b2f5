"""Files of weights: a run's own, or a `state_dict` that was saved as safetensors."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from mocobench.core.store import read_record
from mocobench.errors import UserError

PREFIX = "model."


def arrays_of(tensors: Mapping[str, Any], prefix: str) -> dict[str, Any]:
    """As fields of a record. What is no tensor, such as an optimiser's count, stays as it is."""
    return {
        prefix + name: x.numpy(force=True) if isinstance(x, Tensor) else x
        for name, x in tensors.items()
    }


def tensors_in(
    record: Mapping[str, Any], prefix: str, device: torch.device | str = "cpu"
) -> dict[str, Any]:
    return {
        name.removeprefix(prefix): torch.from_numpy(x).to(device)
        if isinstance(x, np.ndarray)
        else x
        for name, x in record.items()
        if name.startswith(prefix)
    }


def weights_of(model: nn.Module) -> dict[str, np.ndarray]:
    return arrays_of(model.state_dict(), PREFIX)


def load_weights(model: nn.Module, record: Mapping[str, Any]) -> None:
    model.load_state_dict(tensors_in(record, PREFIX))


def read_weights(path: Path) -> dict[str, Any]:
    if path.suffix.lower() != ".safetensors":
        return read_record(path)
    try:
        tensors = load_file(path)
    except SafetensorError as error:
        raise UserError(f"{path} is no whole safetensors file ({error}). Save it again.") from None
    # NumPy has no bfloat16.
    return {
        PREFIX + name: (x.float() if x.is_floating_point() else x).numpy()
        for name, x in tensors.items()
    }
