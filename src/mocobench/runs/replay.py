"""One case of a run, with all that a method was given for it."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from mocobench.core.case import Case
from mocobench.core.scan import Result
from mocobench.core.stored_result import StoredResult
from mocobench.errors import UserError
from mocobench.plugins.declaration import read_method
from mocobench.plugins.discovery import DETECTOR, find_method
from mocobench.plugins.job_state import as_in_a_job
from mocobench.plugins.method import Method
from mocobench.runs.records import MethodRecord
from mocobench.runs.stored import StoredRun

# Rounding may move an image by this share of what the method changed in it,
SHARE_OF_CHANGE = 0.05
# within these shares of the image itself.
LEAST_TOLERANCE, MOST_TOLERANCE = 1e-4, 1e-2
# It may also tip one line across a threshold, or this share of the flagged ones.
SHARE_OF_LINES = 0.05


@dataclass(frozen=True)
class Replay:
    scenario: str
    name: str
    """Of the case."""
    seed: int
    case: Case = field(repr=False)
    mask: Tensor | None = field(repr=False)
    method: Method = field(repr=False)
    """Its file as it is now, with the weights that the run trained."""
    stored: StoredResult | None = field(repr=False)
    """None if the method failed on this case."""

    @classmethod
    def load(cls, run: StoredRun, row: str, scenario: str, name: str, method: Method) -> Replay:
        case, source = run.case(scenario, name, row), run.entry(row).mask
        mask = case.mask if source == "oracle" else None
        if source == "detector" and (found := run.result(source, scenario, name).mask) is not None:
            mask = torch.from_numpy(found)
        has_result = run.result_path(row, scenario, name).exists()
        stored = run.result(row, scenario, name) if has_result else None
        return cls(scenario, name, run.seed(scenario, name), case, mask, method, stored)

    @property
    def model(self) -> nn.Module | None:
        return self.method.network() if self.method.declaration.is_trained else None

    def correct(self) -> Result:
        """Call the method's `correct` in this process, where a debugger can stop it."""
        device, truth = self.method.device, self.case.motion
        with as_in_a_job(threads=1):
            mask = None if self.mask is None else self.mask.to(device, copy=True)
            truth = truth and truth.to(device)
            return self.method.correct(self.case.scan.to(device), self.seed, mask, truth)

    @property
    def is_telling(self) -> bool:
        """Whether the method did something here, so that other code would give another result."""
        if self.stored is None or self.stored.image is None:
            return False
        has_flags = self.stored.mask is not None and bool(self.stored.mask.any())
        return has_flags or self._change(self.stored.image) > LEAST_TOLERANCE

    def difference(self, result: Result) -> str | None:
        """How a result differs from the stored one, by more than rounding can explain."""
        if self.stored is None or self.stored.image is None:
            return "the run has no image of this case"
        image, mask = self.stored.image, self.stored.mask
        # Nothing uses the detector's image.
        error = 0 if self.method.declaration.path == DETECTOR else _distance(result.image, image)
        if error > np.clip(SHARE_OF_CHANGE * self._change(image), LEAST_TOLERANCE, MOST_TOLERANCE):
            return f"the image differs from the stored one by {100 * error:.3g} %"
        if mask is None:
            return None
        found = np.zeros_like(mask) if result.mask is None else result.mask.bool().numpy()
        lines = int((found != mask).sum())
        if lines > max(1, SHARE_OF_LINES * mask.sum()):
            return f"the mask differs from the stored one on {lines} lines"
        return None

    def _change(self, stored: np.ndarray) -> float:
        return _distance(self.case.scan.image(), stored)


def _distance(image: Tensor, stored: np.ndarray) -> float:
    """Between magnitudes, as a share of the stored image."""
    target = torch.from_numpy(stored).double()
    return float((image.abs() - target).norm() / target.norm().clamp_min(1e-300))


def file_of(entry: MethodRecord) -> Path:
    """Found by name among this machine's methods. A run's folder never supplies code."""
    if entry.imported:
        raise UserError(
            f"{entry.name} was corrected elsewhere, so it cannot run here. Name another."
        )
    return DETECTOR if entry.name == "detector" else find_method(entry.method)


def as_edited(run: StoredRun, row: str, scenario: str, device: str, fold: int = 0) -> Method:
    """The method as the next run would apply it, but with this run's weights."""
    entry = run.entry(row)
    path = file_of(entry)
    declaration, chosen = read_method(path), entry.chosen(scenario, fold)
    of_correct = {
        declaration.key("correct", n) for n in declaration.functions["correct"].parameters
    }
    # An edited default of `correct` counts, but the network must stay the one that was trained.
    parameters = {
        key: value
        for name, value in entry.scenarios[scenario].of_fold(fold).parameters.items()
        for key in declaration.keys_of(name)
        if name in chosen or key not in of_correct
    }
    method = Method(path, parameters, device)
    if declaration.is_trained:
        method.load(run.model_path(row, scenario, fold))
    return method
