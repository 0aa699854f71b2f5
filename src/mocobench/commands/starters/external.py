"""Hand each scan to a program in another language or environment."""

import sys
from pathlib import Path

from torch import Tensor

from mocobench import Scan, run_program

TITLE = "NAME"  # As tables show it.
# Editing a neighbouring file that a string names reruns the method.
PROGRAM = Path(__file__).with_name("_NAME_program.py")


def correct(scan: Scan, *, strength: float = 0.2) -> Tensor:
    # Any command will do. The paths of its input and output files are added at the end.
    return run_program([sys.executable, PROGRAM, str(strength)], scan)
