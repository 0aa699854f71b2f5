"""Compiled inner loops, for the few places where PyTorch's own are too slow."""

from mocobench.kernels.bicubic import AffineSampler

__all__ = ["AffineSampler"]
