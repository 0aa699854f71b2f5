"""Mean squared Sobel gradient: sharpness, with no reference. Noise and ringing raise it too."""

import numpy as np
from scipy import ndimage
from torch import Tensor

TITLE = "Tenengrad"


def score(image: Tensor, region: Tensor, blank: Tensor) -> float:
    if blank:
        return 0
    energy = ndimage.sobel(image.numpy(), 0) ** 2 + ndimage.sobel(image.numpy(), 1) ** 2
    # Leave out the edge that the mask itself makes.
    inside = ndimage.binary_erosion(region.numpy(), np.ones((3, 3)))
    return float(energy[inside].mean())
