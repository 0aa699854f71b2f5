"""From scans to what a network on images takes, and back."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from mocobench.core.case import Case
from mocobench.core.scan import Scan

# A head's magnitudes span about twice this many spreads, where papers' images go from −1 to 1.
HALF_RANGE = 2.5


def spread(image: Tensor) -> Tensor:
    """The unit in which networks see magnitudes: their standard deviation."""
    return image.std().clamp_min(1e-30)


def paired_images(pair: Case) -> Tensor:
    """(2, readout, phase): the scan's magnitudes and the reference's, in the scan's unit."""
    image = pair.scan.image().abs()
    return torch.stack([image, pair.reference.abs()]) / spread(image)


def restored(scan: Scan, restore: Callable[[Tensor], Tensor]) -> Tensor:
    """What `restore` makes of the scan as a batch (1, 1, readout, phase), on the scan's scale."""
    image = scan.image().abs()
    unit = spread(image)
    return unit * restore((image / unit)[None, None])[0, 0]


def padded(images: Tensor, multiples: tuple[int, int], least: int = 1) -> Tensor:
    """With zeros after each side, up to `least` or more of its multiple, and channels last."""
    rows, columns = (
        max(-length % multiple, least * multiple - length)
        for length, multiple in zip(images.shape[-2:], multiples, strict=True)
    )
    return functional.pad(images, (0, columns, 0, rows)).contiguous(
        memory_format=torch.channels_last
    )
