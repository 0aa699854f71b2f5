"""The reproducible benchmark for retrospective MRI motion correction.

The names that a method file needs load on first use, so that planning a run never imports torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mocobench.errors import Skip
    from mocobench.physics.motion import Motion
    from mocobench.scan import Result, Scan

__all__ = ["Motion", "Result", "Scan", "Skip"]

PUBLIC_MODULES = {
    "Motion": "mocobench.physics.motion",
    "Result": "mocobench.scan",
    "Scan": "mocobench.scan",
    "Skip": "mocobench.errors",
}


def __getattr__(name: str) -> Any:
    if name not in PUBLIC_MODULES:
        raise AttributeError(f"module 'mocobench' has no attribute {name!r}")
    return getattr(import_module(PUBLIC_MODULES[name]), name)
