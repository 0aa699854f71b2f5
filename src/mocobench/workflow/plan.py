"""From settings to the files of a run: what each is called, and what it is made from."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mocobench.config import Settings
from mocobench.core.facts import Present
from mocobench.data.inventory import check_sources
from mocobench.lineup import Entrant, Lineup, NamedScenario, identify, read_metrics
from mocobench.seeds import digest

# The other rules make folders, of a file for each case.
ENDINGS = dict.fromkeys(("download", "catalog", "select", "score"), ".json") | {"train": ".h5"}


@dataclass(frozen=True)
class Job:
    rule: str
    title: str
    output: str
    inputs: dict[str, list[str]]
    recipe: str
    """A digest of the settings that shape the output, whatever it is made from."""
    arguments: dict[str, Any]
    split: str = ""
    count: int = 1
    """It makes this many cases of `split`, or one file if there is no split."""
    seconds: float = 0
    """How long it may take on one core."""
    gpu: bool = False
    conda: str | None = None

    @property
    def name(self) -> str:
        return Path(self.output).stem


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
        self.catalog = self._catalog()

    def slices(self, split: str) -> str:
        folder = self.lineup.dataset.folder
        where = {"folder": folder and str(folder.resolve())}
        return self.add("prepare", split, {"catalog": self.catalog}, {}, where, 0.3, split)

    def cases(self, scenario: NamedScenario, split: str) -> str:
        recipe = {"family": scenario.family, "seed": self.settings.seed, "device": self.device}
        where = {"scenario": scenario.scored.model_dump()}
        inputs = {"still": self.slices(split)}
        identity = identify(scenario.scored)
        return self.add("simulate", scenario.name, inputs, recipe, where, 1, split, identity)

    def weights(self, entrant: Entrant, scenario: NamedScenario) -> list[str]:
        """For each of its candidates, or none if it is not trained."""
        method, settings = entrant.declaration, self.settings
        shared = {"reuse": settings.reuse, "seed": settings.seed, "device": self.device}
        return [
            self.add(
                "train",
                f"{entrant.method} for {scenario.family}",
                {"stills": self.slices("train")},
                shared | {"parameters": method.values_of(values, "network", "train")},
                {"method": str(method.path), "scenario": scenario.training.model_dump()},
                60 * settings.resources.training_minutes,
                identity=(identify(scenario.training), settings.training_threads),
                entrant=entrant,
            )
            for values in (entrant.candidates if method.is_trained else [])
        ]

    def choice(self, entrant: Entrant, scenario: NamedScenario) -> str | None:
        """The file that says which of a sweep's candidates won on validation subjects."""
        if not entrant.select:
            return None
        scores = self.scores(entrant.trials(), scenario, "validation", [entrant.select])
        higher = read_metrics([entrant.select])[entrant.select].higher_is_better
        recipe = {"metric": entrant.select, "higher": higher}
        return self.add("select", f"{entrant.name} {scenario.name}", {"scores": scores}, recipe)

    def results(self, entrant: Entrant, scenario: NamedScenario, split: str) -> str:
        detected = entrant.mask == "detector"
        inputs = {
            "case": self.cases(scenario, split),
            "detection": self.results(self.lineup.detector, scenario, split) if detected else None,
            "weights": self.weights(entrant, scenario),
            "choice": self.choice(entrant, scenario),
        }
        recipe = {"candidates": entrant.candidates, "oracle": entrant.mask == "oracle"}
        recipe |= {"family": scenario.family, "seed": self.settings.seed, "device": self.device}
        budgets = self.settings.resources.case_seconds
        seconds = budgets.get(entrant.method, budgets["default"])
        title, where = f"{entrant.name} {scenario.name}", {"method": str(entrant.declaration.path)}
        return self.add("correct", title, inputs, recipe, where, seconds, split, entrant=entrant)

    def scores(
        self, entrants: list[Entrant], scenario: NamedScenario, split: str, metrics: list[str]
    ) -> str:
        """All methods share a job, since importing the metrics takes longer than using them."""
        inputs = {
            "case": self.cases(scenario, split),
            "results": [self.results(entrant, scenario, split) for entrant in entrants],
        }
        files = {name: self.present.portable(m.path) for name, m in read_metrics(metrics).items()}
        where = {"names": [entrant.name for entrant in entrants], "metrics": files}
        recipe = {"scoring": self.settings.scoring.model_dump()}
        seconds = 0.2 * len(entrants)
        return self.add("score", scenario.name, inputs, recipe, where, seconds, split, label=where)

    def report(self, layout: dict[str, Any]) -> str:
        tables = [str(self.settings.out / scenario["scores"]) for scenario in layout["scenarios"]]
        where = {"settings": self.settings.model_dump(mode="json"), "device": self.device}
        return self.add("report", "tables", {"tables": tables}, {}, where, 600, label=layout)

    def with_dependents(self, outputs: Iterable[str]) -> list[Job]:
        found = set(outputs)
        for job in self.jobs.values():
            if any(found.intersection(paths) for paths in job.inputs.values()):
                found.add(job.output)
        return [job for job in self.jobs.values() if job.output in found]

    def add(
        self,
        rule: str,
        title: str,
        inputs: dict[str, Any],
        recipe: dict[str, Any],
        where: dict[str, Any] | None = None,
        seconds: float = 0,
        split: str = "",
        identity: object = None,
        entrant: Entrant | None = None,
        label: object = None,
    ) -> str:
        """The stage gets `recipe` and `where`. The latter holds paths, so `identity` stands for it.

        `label` tells outputs apart that share the stored work on each case.
        """
        method = entrant and entrant.declaration
        conda = method and method.conda
        files = method and [self.present.portable(path) for path in (method.path, conda) if path]
        shape = digest(rule, recipe, identity, files)
        lists = {key: [v] if isinstance(v, str) else v or [] for key, v in inputs.items()}
        count = self.lineup.counts.get(split, 1)
        sources = [Path(path).name for paths in lists.values() for path in paths]
        name = digest(shape, sources, split, count, label)
        if name not in self._outputs:
            readable = re.sub(r"[^A-Za-z0-9]+", "_", title)[:60]
            output = str(self.work / rule / f"{readable}-{name}{ENDINGS.get(rule, '')}")
            gpu = recipe.get("device") == "cuda"
            self.jobs[output] = Job(
                rule, title, output, lists, shape, recipe | (where or {}), split, count,
                count * seconds, gpu, str(conda) if conda else None,
            )  # fmt: skip
            self._outputs[name] = output
        return self._outputs[name]

    def _catalog(self) -> str:
        dataset, seed = self.lineup.dataset, self.settings.seed
        check_sources(dataset)
        is_public = not (dataset.folder or dataset.synthetic)
        source = {"source": dataset.source}
        inputs = {
            "download": self.add("download", dataset.source, {}, source) if is_public else None
        }
        manifest = dataset.manifest and self.present.portable(dataset.manifest.resolve())
        identity = dataset.model_dump() | {"folder": bool(dataset.folder), "manifest": manifest}
        where = {"dataset": dataset.model_dump(mode="json"), "spare": str(self.work / "catalog")}
        return self.add("catalog", "data", inputs, {"seed": seed}, where, 3600, identity=identity)
