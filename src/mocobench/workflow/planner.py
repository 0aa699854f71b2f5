"""Every file that a run makes, what it is made from, and where it goes."""

import re
from functools import cache
from pathlib import Path
from typing import Any

from mocobench.config import Settings
from mocobench.data.inventory import fingerprint
from mocobench.devices import resolve_device
from mocobench.seeds import derive_seed, digest
from mocobench.tracks.simulated.scenario import Scenario
from mocobench.workflow.lineup import NamedScenario, Row, detector_row, read_metrics
from mocobench.workflow.sources import code_digest
from mocobench.workflow.tasks import Batch, Task

STAGES = Path(__file__).parent / "stages"


def case_name(split: str, index: int) -> str:
    return f"{split}-{index:04d}"


def safe(name: str) -> str:
    """A user's name, fit for a path. The digest beside it keeps it distinct."""
    return re.sub(r"[^A-Za-z0-9]+", "_", name)[:40]


class Planner:
    """Each method adds the tasks for one stage, and those before it, and returns their folder.

    A folder's name ends in a digest of the stage's code, its settings and its inputs' names.
    """

    def __init__(self, settings: Settings, work: Path) -> None:
        self.settings = settings
        self.work = work
        # A run that names its device may be planned on a machine that has none.
        self.device = resolve_device("auto") if settings.device == "auto" else settings.device
        self.detector = detector_row(settings)
        self.tasks: dict[str, tuple[Batch, Task]] = {}
        self._planned: set[tuple[str, str]] = set()
        self.catalog = self._catalog()

    def slices(self, split: str) -> str:
        batch = self.batch("prepare", "slices", 0.3)
        folder = self.path(batch, self.catalog)
        for index, case in self._new_cases(folder, split):
            arguments = {"catalog": self.catalog, "split": split, "index": index}
            self.add(batch, f"{folder}/{case}.h5", case, [self.catalog], arguments)
        return folder

    def cases(self, scenario: NamedScenario, split: str) -> str:
        slices = self.slices(split)
        batch = self.batch("simulate", "cases", 1, gpu=True)
        identity = (slices, scenario.family, _identify(scenario.scored), self.device)
        folder = self.path(batch, *identity, name=scenario.name)
        shared = {"scenario": scenario.scored.model_dump(), "device": self.device}
        for _, case in self._new_cases(folder, split):
            still = f"{slices}/{case}.h5"
            arguments = shared | {"still": still, "seed": self._seed(scenario.family, case)}
            self.add(batch, f"{folder}/{case}.h5", f"{scenario.name} {case}", [still], arguments)
        return folder

    def model(self, row: Row, values: dict[str, Any], scenario: NamedScenario) -> str | None:
        method, settings = row.declaration, self.settings
        if not method.is_trained:
            return None
        slices = self.slices("train")
        seconds = 60 * settings.resources.training_minutes
        batch = self.batch(
            "train", row.method, seconds, method.path, threads=settings.training_threads, gpu=True
        )
        arguments = {
            "parameters": method.values_of(values, "network", "train"),
            "count": settings.n_train,
            "reuse": settings.reuse,
            "seed": self._seed("training"),
            "device": self.device,
        }
        identity = (slices, _identify(scenario.training), arguments, batch.threads)
        output = f"{self.path(batch, *identity)}.h5"
        stills = [f"{slices}/{case_name('train', index)}.h5" for index in range(settings.n_train)]
        arguments |= {
            "method": str(method.path),
            "scenario": scenario.training.model_dump(),
            "stills": stills,
        }
        self.add(batch, output, f"{row.method} for {scenario.family}", stills, arguments)
        return output

    def choice(self, row: Row, scenario: NamedScenario) -> str | None:
        """The file that says which of a sweep's candidates won on validation subjects."""
        if not row.select:
            return None
        trials = [
            Row(f"{row.name} {number}", "", row.method, row.declaration, [values], None, row.mask)
            for number, values in enumerate(row.candidates, 1)
        ]
        folders = [
            self.scores(trial, scenario, "validation", [row.select], "sweeps") for trial in trials
        ]
        cases = self.case_names("validation")
        scores = [[f"{folder}/{case}.json" for case in cases] for folder in folders]
        batch = self.batch("select", row.name, 1)
        output = f"{self.path(batch, *folders, len(cases))}.json"
        metric = read_metrics([row.select])[row.select]
        arguments = {"scores": scores, "metric": row.select, "higher": metric.higher_is_better}
        inputs = [path for trial in scores for path in trial]
        self.add(batch, output, f"{row.name} {scenario.name}", inputs, arguments)
        return output

    def results(self, row: Row, scenario: NamedScenario, split: str) -> str:
        cases = self.cases(scenario, split)
        masks = self.results(self.detector, scenario, split) if row.mask == "detector" else None
        models = [self.model(row, values, scenario) for values in row.candidates]
        choice = self.choice(row, scenario)
        budgets = self.settings.resources.case_seconds
        seconds = budgets.get(row.method, budgets["default"])
        label = row.name if split == self.settings.split else f"{row.name} {split}"
        batch = self.batch("correct", label, seconds, row.declaration.path, gpu=True)
        identity = (cases, masks, row.mask, row.candidates, *models, choice, self.device)
        folder = self.path(batch, *identity, name=f"{row.method} {scenario.name}")
        shared = {
            "method": str(row.declaration.path),
            "candidates": list(zip(row.candidates, models, strict=True)),
            "choice": choice,
            "oracle": row.mask == "oracle",
            "device": self.device,
        }
        for _, case in self._new_cases(folder, split):
            paths = {"case": f"{cases}/{case}.h5", "detection": masks and f"{masks}/{case}.h5"}
            inputs = [path for path in (*paths.values(), *models, choice) if path]
            arguments = shared | paths | {"seed": self._seed("method", scenario.family, case)}
            title = f"{row.name} {scenario.name} {case}"
            self.add(batch, f"{folder}/{case}.h5", title, inputs, arguments)
        return folder

    def scores(
        self, row: Row, scenario: NamedScenario, split: str, metrics: list[str], purpose: str
    ) -> str:
        cases, results = self.cases(scenario, split), self.results(row, scenario, split)
        files = {name: metric.path for name, metric in read_metrics(metrics).items()}
        # All methods share these jobs, since importing the metrics takes longer than using them.
        batch = self.batch("score", purpose, 1, *files.values())
        scoring = self.settings.scoring.model_dump()
        identity = (results, scoring, sorted(files), purpose)
        folder = self.path(batch, *identity, name=f"{row.method} {scenario.name}")
        shared = {"metrics": {name: str(path) for name, path in files.items()}, "scoring": scoring}
        for _, case in self._new_cases(folder, split):
            paths = {"case": f"{cases}/{case}.h5", "result": f"{results}/{case}.h5"}
            title = f"{row.name} {scenario.name} {case}"
            self.add(batch, f"{folder}/{case}.json", title, list(paths.values()), shared | paths)
        return folder

    def case_names(self, split: str) -> list[str]:
        settings = self.settings
        count = {"train": settings.n_train, "validation": settings.n_validation}
        total = settings.n_test if split == settings.split else count[split]
        return [case_name(split, index) for index in range(total)]

    def batch(
        self,
        rule: str,
        label: str,
        seconds: float,
        *plugins: Path,
        threads: int = 1,
        gpu: bool = False,
    ) -> Batch:
        sources = (STAGES / f"{rule}.py", *plugins)
        on_gpu = gpu and self.device == "cuda"
        code = _cached_digest(sources)
        return Batch(rule, safe(label), tuple(map(str, sources)), code, seconds, threads, on_gpu)

    def path(self, batch: Batch, *identity: object, name: str = "") -> str:
        # Inputs count by name alone, so that the output folder can be moved.
        parts = [
            part.removeprefix(str(self.work)) if isinstance(part, str) else part
            for part in identity
        ]
        return f"{self.work}/{batch.rule}/{safe(name) or batch.label}-{digest(batch.code, parts)}"

    def add(
        self, batch: Batch, output: str, title: str, inputs: list[str], arguments: dict[str, Any]
    ) -> None:
        self.tasks.setdefault(output, (batch, Task(output, title, inputs, arguments)))

    def _catalog(self) -> str:
        dataset, seed = self.settings.dataset, self.settings.seed
        batch = self.batch("catalog", "catalog", 3600)
        folder = dataset.folder and dataset.folder.resolve()
        identity = (fingerprint(dataset), dataset.model_dump() | {"folder": folder}, seed)
        output = f"{self.path(batch, *identity)}.json"
        self.add(batch, output, "data", [], {"dataset": dataset.model_dump(), "seed": seed})
        return output

    def _new_cases(self, folder: str, split: str) -> list[tuple[int, str]]:
        """The split's numbered cases the first time that a folder asks, and none after."""
        if (folder, split) in self._planned:
            return []
        self._planned.add((folder, split))
        return list(enumerate(self.case_names(split)))

    def _seed(self, *identity: str) -> int:
        return derive_seed(self.settings.seed, *identity)


_cached_digest = cache(code_digest)


def _identify(scenario: Scenario) -> dict[str, Any]:
    """A scenario's settings, with its trace's poses in place of the file's name."""
    if scenario.trace is None:
        return scenario.model_dump()
    from mocobench.tracks.simulated.traces import scenario_trace  # Spares other runs numpy.

    return scenario.model_dump() | {"trace": scenario_trace(scenario).tolist()}
