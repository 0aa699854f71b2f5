"""Whether the CPU rounds denormal numbers to zero, which torch can set but not tell."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch


def flushes_denormals() -> bool:
    return bool(torch.tensor(1e-30, dtype=torch.float32, device="cpu") * 1e-10 == 0)


@contextmanager
def flushed_denormals() -> Iterator[None]:
    """Adam's squares of tiny gradients underflow, and many CPUs are slow on such numbers."""
    was_flushing = flushes_denormals()
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(was_flushing)
