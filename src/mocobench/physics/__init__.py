"""Fourier transforms, coils, warps and the motion forward model."""
