"""How images are prepared for scoring."""

from typing import Literal

from mocobench.schema import Section

# VIF needs 41 pixels a side, and the paper's protocol keeps half of each axis.
SMALLEST_MATRIX = 82


class Scoring(Section):
    protocol: Literal["paper", "masked"] = "paper"
    registration: bool = False
