"""The reproducible benchmark for retrospective MRI motion correction.

The names that a method file needs load on first use, so that planning a run never imports torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mocobench.errors import Skip
    from mocobench.external import run_program
    from mocobench.physics.motion import Motion
    from mocobench.scan import Result, Scan
    from mocobench.simulation.case import Case
    from mocobench.training import Training

__all__ = ["Case", "Motion", "Result", "Scan", "Skip", "Training", "run_program"]

PUBLIC_MODULES = {
    "Case": "mocobench.simulation.case",
    "Motion": "mocobench.physics.motion",
    "Result": "mocobench.scan",
    "Scan": "mocobench.scan",
    "Skip": "mocobench.errors",
    "Training": "mocobench.training",
    "run_program": "mocobench.external",
}


def __getattr__(name: str) -> Any:
    if name not in PUBLIC_MODULES:
        raise AttributeError(f"module 'mocobench' has no attribute {name!r}")
    return getattr(import_module(PUBLIC_MODULES[name]), name)
