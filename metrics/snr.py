"""Mean signal in the head over the spread of the background. It stops at 80 dB."""

from torch import Tensor

from mocobench import Skip

TITLE = "SNR"
UNIT = "dB"


def score(whole: Tensor, head: Tensor, background: Tensor, blank: Tensor) -> Tensor | float:
    if background.sum() < 2:
        raise Skip("the head fills the image")
    if blank:
        return 0
    signal = whole[head].mean().clamp_min(1e-30)
    return 20 * (signal / whole[background].std().clamp_min(1e-4 * signal)).log10()
