"""Haar wavelet-based perceptual similarity, with the original constants C = 30 and α = 4.2."""

import piq
from torch import Tensor

TITLE = "HaarPSI"
PERCENT = True


def score(image: Tensor, reference: Tensor) -> Tensor:
    return piq.haarpsi(image[None, None], reference[None, None])
