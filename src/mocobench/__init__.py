"""The reproducible benchmark for retrospective MRI motion correction.

The names that a method file needs load on first use, so that planning a run never imports torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mocobench.core.case import Case
    from mocobench.core.motion import Motion
    from mocobench.core.scan import Result, Scan
    from mocobench.errors import Skip, UserError
    from mocobench.plugins.external import run_program
    from mocobench.plugins.training import Training

__all__ = ["Case", "Motion", "Result", "Scan", "Skip", "Training", "UserError", "run_program"]

PUBLIC_MODULES = {
    "Case": "mocobench.core.case",
    "Motion": "mocobench.core.motion",
    "Result": "mocobench.core.scan",
    "Scan": "mocobench.core.scan",
    "Skip": "mocobench.errors",
    "Training": "mocobench.plugins.training",
    "UserError": "mocobench.errors",
    "run_program": "mocobench.plugins.external",
}


def __getattr__(name: str) -> Any:
    if name not in PUBLIC_MODULES:
        raise AttributeError(f"module 'mocobench' has no attribute {name!r}")
    return getattr(import_module(PUBLIC_MODULES[name]), name)
