"""Files of weights: a run's own, or a `state_dict` that was saved as safetensors."""

from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors.torch import load_file

from mocobench.core.store import read_record
from mocobench.errors import UserError

PREFIX = "model."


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
