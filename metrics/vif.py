"""Visual information fidelity, in the pixel domain. It is not symmetric, and can exceed 1."""

import piq
from torch import Tensor

TITLE = "VIF"
PERCENT = True


def score(image: Tensor, reference: Tensor) -> Tensor:
    return piq.vif_p(image[None, None], reference[None, None])
