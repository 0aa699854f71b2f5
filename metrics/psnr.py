"""Peak signal-to-noise ratio for a range of 1. It stops at 80 dB."""

import piq
from torch import Tensor

TITLE = "PSNR"
UNIT = "dB"


def score(image: Tensor, reference: Tensor, region: Tensor) -> Tensor:
    return piq.psnr(image[region][None, None, None], reference[region][None, None, None])
