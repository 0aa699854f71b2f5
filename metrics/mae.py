"""Mean absolute error, as a fraction of the intensity range."""

from torch import Tensor
from torch.nn.functional import l1_loss

TITLE = "MAE"
PERCENT = True
HIGHER_IS_BETTER = False


def score(image: Tensor, reference: Tensor, region: Tensor) -> Tensor:
    return l1_loss(image[region], reference[region])
