"""The files that a finished run keeps in its output folder."""

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

import h5py
import numpy as np

from mocobench.core.files import reading
from mocobench.core.store import read_fields
from mocobench.core.stored_result import StoredResult
from mocobench.errors import UserError, unknown
from mocobench.runs.records import MethodRecord, RunRecord
from mocobench.seeds import method_seed

if TYPE_CHECKING:
    from mocobench.core.case import Case


class StoredRun:
    def __init__(self, folder: str | Path, tables: Path | None = None) -> None:
        """`tables` holds `run.json` and the CSV files, where they are not yet in `folder`."""
        self.folder = Path(folder).expanduser().absolute()
        self.tables = tables or self.folder
        self.record = RunRecord.load(self.tables / "run.json")
        self.settings = self.record.settings
        self.cases = self.record.cases
        self.scenarios = {scenario.name: scenario for scenario in self.record.scenarios}
        self.methods = {method.name: method for method in self.record.methods}

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self.folder)!r})"

    def case(self, scenario: str, case: str, method: str | None = None) -> Case:
        """With the companion images that `method` was given."""
        from mocobench.core.case import Case  # Tables and reports need no torch.

        path = self.case_path(scenario, case)
        own = method and self.entry(method).scenarios[scenario].cases
        return Case.load(self._file(own, case) if own else path)

    @property
    def with_cases(self) -> list[str]:
        """The scenarios whose cases lie here. A run that was merged or published may lack them."""
        return [name for name in self.scenarios if self.case_path(name, self.cases[0]).exists()]

    def result(self, method: str, scenario: str, case: str) -> StoredResult:
        return StoredResult.load(self.result_path(method, scenario, case))

    def seed(self, scenario: str, case: str) -> int:
        """The seed that every method had for a case."""
        return method_seed(self.settings.seed, self.scenarios[scenario].family, case)

    def fold(self, scenario: str, case: str) -> int:
        """The fold whose networks corrected a case."""
        return read_fields(self.case_path(scenario, case))["fold"] if self.record.folds > 1 else 0

    @property
    def training_catalog(self) -> Path | None:
        place = self.record.training_catalog or self.record.catalog
        return place and self.folder / place

    def entry(self, method: str) -> MethodRecord:
        """What the run says of a row of its table, or of `detector`."""
        entries = {entry.name: entry for entry in self.record.methods_and_detector}
        return entries[_known("method", method, entries)]

    def scenario_or_first(self, scenario: str | None) -> str:
        first = next(iter(self.scenarios))
        return _known("scenario", first if scenario is None else scenario, self.scenarios)

    def case_path(self, scenario: str, case: str) -> Path:
        cases = self.scenarios[_known("scenario", scenario, self.scenarios)].cases
        return self._file(cases, case)

    def result_path(self, method: str, scenario: str, case: str) -> Path:
        files = self.entry(method).scenarios[_known("scenario", scenario, self.scenarios)]
        return self._file(files.results, case)

    def model_path(self, method: str, scenario: str, fold: int = 0) -> Path:
        if (weights := self.entry(method).scenarios[scenario].of_fold(fold).model) is None:
            raise UserError(f"{self.folder} trained no network for {method}. Run it again.")
        if not (path := self.folder / weights).exists():
            raise UserError(
                f"{path}, the network of {method}, is missing. Copy the folder whole, or run the "
                "benchmark again. If the training failed, its log says why."
            )
        return path

    def find_case(self, kspace: np.ndarray) -> tuple[str, str] | None:
        """The scenario and the name of the run's own case with this very k-space."""
        names = ((scenario, case) for scenario in self.scenarios for case in self.cases)
        return next((each for each in names if _holds(self.case_path(*each), kspace)), None)

    def _file(self, folder: Path, case: str) -> Path:
        return self.folder / folder / f"{_known('case', case, self.cases)}.h5"


def _known(kind: str, name: str, valid: Collection[str]) -> str:
    if name not in valid:
        raise unknown(kind, str(name), valid)
    return name


def _holds(path: Path, kspace: np.ndarray) -> bool:
    if not path.exists():
        return False
    with reading(path), h5py.File(path, "r", locking=False) as file:
        stored, middle = file["kspace"], (0, kspace.shape[1] // 2)
        # One row tells nearly all cases apart, and spares reading the rest.
        may_match = stored.shape == kspace.shape and np.array_equal(stored[middle], kspace[middle])
        return may_match and np.array_equal(stored, kspace)
