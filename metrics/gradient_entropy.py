"""Entropy of the image's gradient, per pixel: ghosts and blur raise it."""

import math

from torch import Tensor

from mocobench.physics import gradient_entropy

TITLE = "Gradient entropy"
HIGHER_IS_BETTER = False
NEEDS_REFERENCE = False
WORST = 1 / math.e  # The most that −g·log g can be.


def score(image: Tensor, reference: Tensor, region: Tensor, blank: Tensor) -> Tensor | float:
    # A bare outline of the head is not blank as a whole, but is flat where it is scored.
    if blank or image[region].std() < reference[region].std() / 4:
        return WORST
    return gradient_entropy(image) / region.sum()
