"""From settings to the files of a run: what each is called, and what it is made from."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mocobench.config import Settings
from mocobench.core.facts import Present
from mocobench.data.inventory import check_sources
from mocobench.lineup import Entrant, Lineup, NamedScenario, identify, read_metrics
from mocobench.network_origin import Lender
from mocobench.plugins.declaration import Declaration
from mocobench.seeds import digest
from mocobench.supply import Supply
from mocobench.workflow.job import Job

# The other rules make folders, of a file for each case.
ENDINGS = dict.fromkeys(("download", "catalog", "select", "score"), ".json") | dict.fromkeys(
    ("train", "borrow"), ".h5"
)


@dataclass
class Plan:
    """Each method adds the job of one rule, and those before it, and returns its output."""

    settings: Settings
    device: str
    jobs: dict[str, Job] = field(default_factory=dict)
    """By output, each after those that it needs."""

    def __post_init__(self) -> None:
        self.lineup = Lineup(self.settings)
        self.work = self.settings.out / "work"
        self.present = Present(self.lineup.dataset.folder)
        self._outputs: dict[str, str] = {}
        tested, training = self.lineup.tested, self.lineup.training
        self.folds = training.division.folds
        self._tested = self._catalog(tested, "data", [])
        self._training = (
            self._tested
            if training == tested
            else self._catalog(training, "train_data", [self._tested])
        )

    def catalog(self, split: str) -> str:
        return self._tested if split == "test" else self._training

    def slices(
        self,
        split: str,
        real: bool = False,
        fold: int = 0,
        companions: Sequence[str] = (),
        for_curves: bool = False,
    ) -> str:
        """Still ones, or `real` pairs. Only those for training come fold by fold.

        Those `for_curves` validate a training, which goes without where there are none.
        """
        folder = (self.lineup.tested if split == "test" else self.lineup.training).dataset.folder
        where = {"folder": folder and str(folder.resolve())}
        rule, seconds = ("pair", 2) if real else ("prepare", 0.3)
        inputs = {"catalog": [self.catalog(split)]}
        recipe = {"fold": fold, "companions": list(companions)}
        job = Job(rule, split, inputs, recipe, where, seconds, split, is_optional=for_curves)
        return self.add(job, label=for_curves or None)

    def cases(self, scenario: NamedScenario, split: str, companions: Sequence[str] = ()) -> str:
        """With `companions` they are stored apart, so that only a method that asks gets any."""
        slices = self.slices(split, scenario.scored.is_real, companions=companions)
        if scenario.scored.is_real:
            return slices
        recipe = {"family": scenario.family, "seed": self.settings.seed, "device": self.device}
        recipe["companions"] = list(companions)
        inputs, where = {"still": [slices]}, {"scenario": scenario.scored.model_dump()}
        job = Job("simulate", scenario.name, inputs, recipe, where, 1, split)
        return self.add(job, identify(scenario.scored))

    def weights(self, entrant: Entrant, scenario: NamedScenario) -> list[str]:
        """For each of its candidates, those of each fold. None if it is not trained."""
        if entrant.is_idle or not entrant.declaration.is_trained:
            return []
        return [
            self._borrow(entrant, entrant.lender, scenario)
            if entrant.lender
            else self._train(entrant, values, scenario, fold)
            for values in entrant.candidates
            for fold in range(self.folds)
        ]

    def choice(self, entrant: Entrant, scenario: NamedScenario) -> str | None:
        """The file that says which of a sweep's candidates won on validation subjects."""
        if not entrant.select:
            return None
        scores = self.scores(entrant.trials(), scenario, "validation", [entrant.select])
        higher = read_metrics([entrant.select])[entrant.select].higher_is_better
        recipe = {"metric": entrant.select, "higher": higher, "folds": self.folds}
        return self.add(
            Job("select", f"{entrant.name} {scenario.name}", {"scores": [scores]}, recipe)
        )

    def results(self, entrant: Entrant, scenario: NamedScenario, split: str) -> str:
        detectors = [self.lineup.detector] * (entrant.mask == "detector")
        inputs = {
            "case": [self.cases(scenario, split, entrant.companions)],
            "detection": [self.results(detector, scenario, split) for detector in detectors],
            "weights": self.weights(entrant, scenario),
            "choice": [choice] if (choice := self.choice(entrant, scenario)) else [],
        }
        recipe = {"candidates": entrant.candidates, "oracle": entrant.mask == "oracle"}
        device = entrant.declaration.device(self.device)
        recipe |= {"family": scenario.family, "seed": self.settings.seed, "device": device}
        budgets, limit = self.settings.resources.case_seconds, self.settings.resources.time_limit
        seconds = budgets.get(entrant.method, budgets["default"])
        title = f"{entrant.name} {scenario.name}"
        job = Job("correct", title, inputs, recipe, {}, seconds, split, limit=limit)
        return self._add_method(job, entrant.declaration)

    def scores(
        self, entrants: list[Entrant], scenario: NamedScenario, split: str, metrics: list[str]
    ) -> str:
        """All methods share a job, since importing the metrics takes longer than using them."""
        inputs = {
            "case": [self.cases(scenario, split)],
            "results": [self.results(entrant, scenario, split) for entrant in entrants],
        }
        files = {name: self.present.portable(m.path) for name, m in read_metrics(metrics).items()}
        where = {"names": [entrant.name for entrant in entrants], "metrics": files}
        recipe = {"scoring": self.settings.scoring.model_dump()}
        job = Job("score", scenario.name, inputs, recipe, where, 0.2 * len(entrants), split)
        return self.add(job, label=where)

    def report(self, layout: dict[str, Any]) -> str:
        tables = [str(self.settings.out / scenario["scores"]) for scenario in layout["scenarios"]]
        where = {"settings": self.settings.model_dump(mode="json"), "device": self.device}
        return self.add(Job("report", "tables", {"tables": tables}, {}, where, 600), label=layout)

    def with_dependents(self, outputs: Iterable[str]) -> list[Job]:
        found = set(outputs)
        for job in self.jobs.values():
            if any(found.intersection(paths) for paths in job.inputs.values()):
                found.add(job.output)
        return [job for job in self.jobs.values() if job.output in found]

    def add(self, job: Job, identity: object = None, label: object = None) -> str:
        """`identity` stands for the paths in the job's `where`, and for its method's files.

        `label` tells outputs apart that share the stored work on each case.
        """
        job.key = digest(job.rule, job.recipe, identity)
        counts = self.lineup.counts
        job.count = self.settings.n_validation if job.is_optional else counts.get(job.split, 1)
        sources = [Path(path).name for paths in job.inputs.values() for path in paths]
        name = digest(job.key, sources, job.split, job.count, label)
        readable = re.sub(r"[^A-Za-z0-9]+", "_", job.title)[:60]
        job.output = str(self.work / job.rule / f"{readable}-{name}{ENDINGS.get(job.rule, '')}")
        self.jobs.setdefault(output := self._outputs.setdefault(name, job.output), job)
        return output

    def _train(
        self, entrant: Entrant, values: dict[str, Any], scenario: NamedScenario, fold: int
    ) -> str:
        """It follows from what shapes the model alone, so rows that agree in that share a job."""
        method, settings = entrant.declaration.trainer, self.settings
        motion, parameters = entrant.learns_from(scenario), entrant.declaration.for_trainer(values)
        companions = method.companions(method.resolve(parameters))
        moves, detector = method.learns_from != "stills", self.lineup.detector
        detects = moves and method.needs("mask") and entrant.mask != "oracle"
        family = scenario.family if moves else "all scenarios"
        job = Job(
            "train",
            f"{method.path.stem} for {family}" + f", fold {fold + 1}" * (self.folds > 1),
            {
                "examples": [self.slices("train", motion.is_real, fold, companions)],
                "held_out": [self.slices("validation", motion.is_real, 0, companions, True)],
                "detector": [self.weights(detector, scenario)[fold]] if detects else [],
                "tested": [self._tested] if entrant.weights else [],
            },
            {"parameters": parameters, "reuse": settings.reuse_in.get(family, settings.reuse)}
            | {"detection": detector.candidates[0] if detects else None, "fold": fold}
            | {"seed": settings.seed, "device": method.device(self.device)},
            {"scenario": motion.model_dump(), "start": entrant.weights and str(entrant.weights)},
            60 * settings.resources.training_minutes,
            threads=settings.training_threads,
            limit=settings.resources.training_time_limit,
        )
        start = entrant.weights and self.present.portable(entrant.weights)
        return self._add_method(job, method, (identify(motion), job.threads, start))

    def _borrow(self, entrant: Entrant, lender: Lender, scenario: NamedScenario) -> str:
        recipe = {"row": lender.row, "scenario": lender.scenario_for(scenario.name)}
        where, inputs = {"lender": str(lender.run.folder)}, {"tested": [self._tested]}
        job = Job("borrow", entrant.method, inputs, recipe, where, 600)
        return self._add_method(job, entrant.declaration, self.present.portable(lender.run.folder))

    def _add_method(self, job: Job, method: Declaration, identity: object = None) -> str:
        job.where["method"] = str(method.path)
        job.conda = str(method.conda) if method.conda else None
        files = [self.present.portable(path) for path in (method.path, method.conda) if path]
        return self.add(job, (identity, files))

    def _catalog(self, supply: Supply, title: str, tested: list[str]) -> str:
        dataset = supply.dataset
        recipe = {"seed": self.settings.seed, "division": vars(supply.division)}
        check_sources(dataset)
        is_public = not (dataset.folder or dataset.synthetic)
        download = Job("download", dataset.source, {}, {"source": dataset.source})
        inputs = {"download": [self.add(download)] if is_public else [], "tested": tested}
        manifest = dataset.manifest and self.present.portable(dataset.manifest.resolve())
        identity = dataset.model_dump() | {"folder": bool(dataset.folder), "manifest": manifest}
        where = {"dataset": dataset.model_dump(mode="json"), "spare": str(self.work / "catalog")}
        return self.add(Job("catalog", title, inputs, recipe, where, 3600), identity)
