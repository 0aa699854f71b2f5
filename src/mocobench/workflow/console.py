"""A task's output goes to its job's log. Progress goes to the terminal too."""

import os
import sys
from pathlib import Path

terminal = sys.stderr
topic = ""


def divert_output(log: Path) -> None:
    """Send all that this process and its children print to `log`."""
    global terminal
    terminal = os.fdopen(os.dup(2), "w", buffering=1)
    with log.open("ab") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)


def progress(text: str) -> None:
    print(text, flush=True)
    print(f"{topic}: {text}", file=terminal)
