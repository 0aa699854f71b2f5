"""A Gaussian blur, which corrects nothing. A metric that prefers it to the scan is fooled."""

import numpy as np
from scipy import ndimage

from mocobench import Scan

TITLE = "Blur"
CONTROL = True
CPU_ONLY = True
DIMENSIONS = (2, 3)


def correct(scan: Scan, *, sigma: float = 0.5) -> np.ndarray:
    """`sigma` is in pixels."""
    return ndimage.gaussian_filter(scan.image().abs().numpy(), sigma)
