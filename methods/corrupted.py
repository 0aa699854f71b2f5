"""No correction: the image as the scanner would show it."""

from torch import Tensor

from mocobench import Scan

TITLE = "Corrupted"
DIMENSIONS = (2, 3)


def correct(scan: Scan) -> Tensor:
    return scan.image()
