"""How images are prepared for scoring."""

from typing import Literal

from mocobench.schema import Section

# VIF needs 41 pixels a side, and the paper's protocol keeps half of each axis.
SMALLEST_MATRIX = 82
# After the name of a metric that needs no reference, for its score of a real pair's still scan.
OF_STILL = "_of_still"


class Scoring(Section):
    protocol: Literal["paper", "masked", "percentile"] = "paper"
    registration: bool = False
