"""The reproducible benchmark for retrospective MRI motion correction.

Names load on first use, so that planning a run never imports torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mocobench.core.case import Case as Case
    from mocobench.core.motion import Motion as Motion
    from mocobench.core.scan import Result as Result
    from mocobench.core.scan import Scan as Scan
    from mocobench.errors import Skip as Skip
    from mocobench.errors import UserError as UserError
    from mocobench.library.correcting import correct as correct
    from mocobench.library.reading import read as read
    from mocobench.library.scoring import score as score
    from mocobench.library.simulating import simulate as simulate
    from mocobench.plugins.external import run_program as run_program
    from mocobench.plugins.fitting.batches import Patches as Patches
    from mocobench.plugins.training import Training as Training
    from mocobench.reporting.run import Run as Run

    __version__: str

PUBLIC_MODULES = {
    "Case": "mocobench.core.case",
    "Motion": "mocobench.core.motion",
    "Patches": "mocobench.plugins.fitting.batches",
    "Result": "mocobench.core.scan",
    "Run": "mocobench.reporting.run",
    "Scan": "mocobench.core.scan",
    "Skip": "mocobench.errors",
    "Training": "mocobench.plugins.training",
    "UserError": "mocobench.errors",
    "correct": "mocobench.library.correcting",
    "read": "mocobench.library.reading",
    "run_program": "mocobench.plugins.external",
    "score": "mocobench.library.scoring",
    "simulate": "mocobench.library.simulating",
}
__all__ = [*PUBLIC_MODULES]


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("mocobench")
    if name not in PUBLIC_MODULES:
        raise AttributeError(f"module 'mocobench' has no attribute {name!r}")
    return getattr(import_module(PUBLIC_MODULES[name]), name)


def __dir__() -> list[str]:
    return [*PUBLIC_MODULES, "__version__"]
