"""Fourier transforms, coils, the motion encoding and solvers, in 2D and 3D."""

from mocobench.physics.coils import combine, estimate_maps
from mocobench.physics.encoding import MotionEncoding
from mocobench.physics.entropy import gradient_entropy
from mocobench.physics.fourier import centred_axis, fft, ifft, last_axes, resize_centred
from mocobench.physics.geometry import rotation_matrices
from mocobench.physics.groups import Groups
from mocobench.physics.solvers import conjugate_gradient

__all__ = [
    "Groups",
    "MotionEncoding",
    "centred_axis",
    "combine",
    "conjugate_gradient",
    "estimate_maps",
    "fft",
    "gradient_entropy",
    "ifft",
    "last_axes",
    "resize_centred",
    "rotation_matrices",
]
