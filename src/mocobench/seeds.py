"""Seeds and digests that follow from what a thing is, never from when it is made."""

import hashlib
import json
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np


def digest(*identity: object, digits: int = 12) -> str:
    """Hex digits that stand for any JSON-like values."""
    text = json.dumps(identity, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:digits]


def array_digest(array: np.ndarray) -> str:
    """For arrays that were given. Computed ones differ in rounding between machines."""
    return digest(array.shape, array.dtype.name, hashlib.sha256(array.tobytes()).hexdigest())


def derive_seed(*identity: object) -> int:
    return int(digest(*identity), 16)


def method_seed(seed: int, family: str, case: str) -> int:
    """What every method gets for one case of a run, at any severity of the scenario."""
    return derive_seed(seed, "method", family, case)
