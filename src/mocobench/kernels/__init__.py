"""Compiled inner loops, for the few places where PyTorch's own are too slow."""
