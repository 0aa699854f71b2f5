"""Files of weights: a run's own, or a `state_dict` that was saved as safetensors."""

from pathlib import Path
from typing import Any

from mocobench.core.files import reading
from mocobench.core.store import read_record

PREFIX = "model."


def read_weights(path: Path) -> dict[str, Any]:
    if path.suffix.lower() != ".safetensors":
        return read_record(path)
    from safetensors.torch import load_file

    with reading(path):
        tensors = load_file(path)
    # NumPy has no bfloat16.
    return {
        PREFIX + name: (x.float() if x.is_floating_point() else x).numpy()
        for name, x in tensors.items()
    }
