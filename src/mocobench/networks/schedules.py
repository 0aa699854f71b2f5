"""How a learning rate falls. Each gives the factor that it is multiplied by."""

import math


def flat_then_linear(progress: float) -> float:
    """Flat for half the run, and then straight to zero."""
    return min(1, 2 * (1 - progress))


def cosine(step: int, cycle: int) -> float:
    """Down to zero in `cycle` steps. It then starts again, and each time lasts twice as long."""
    while step >= cycle:
        step, cycle = step - cycle, 2 * cycle
    return (1 + math.cos(math.pi * step / cycle)) / 2
