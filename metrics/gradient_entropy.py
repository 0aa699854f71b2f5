"""Entropy of the image's gradient, per pixel: ghosts and blur raise it. It needs no reference."""

from torch import Tensor

from mocobench.physics.entropy import gradient_entropy

TITLE = "Gradient entropy"
HIGHER_IS_BETTER = False


def score(image: Tensor, region: Tensor) -> Tensor:
    return gradient_entropy(image) / region.sum()
