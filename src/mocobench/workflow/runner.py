"""Making a job's files: from the shelf where they are finished, and by workers where not."""

import json
import os
import sys
from contextlib import nullcontext, suppress
from functools import cache
from pathlib import Path
from typing import Any

from mocobench.core.facts import Present, content
from mocobench.core.files import failure_path, read_json, write_json
from mocobench.core.journal import JOURNAL, sha256
from mocobench.core.store import read_record
from mocobench.devices import own_gpu
from mocobench.errors import UserError
from mocobench.runs.shelf import Shelf, link
from mocobench.seeds import digest
from mocobench.workflow import LAUNCH
from mocobench.workflow.job import Job
from mocobench.workflow.pool import Task, run_tasks

# These run plugins' code, or wait on it. Their failures are recorded and the run goes on.
FALLIBLE = ("train", "borrow", "correct", "select", "score")
Failure = dict[str, str]


class Runner:
    def __init__(self, job: Job, data: Path | None, log: Path, cores: int) -> None:
        self.job, self.rule, self.output, self.log = job, job.rule, Path(job.output), log
        self.arguments = job.recipe | job.where
        self.present = Present(data)
        self.shelf = Shelf(self.output.parents[1], self.present)
        self.entries: set[Path] = set()
        """Those on the shelf that the output rests on."""
        self._workers = max(1, cores // job.threads)
        self._launch = json.loads(os.environ.get(LAUNCH, "{}"))
        (self.shelf.folder / self.rule).mkdir(parents=True, exist_ok=True)
        JOURNAL.open(self.shelf.journal)

    def make(self, inputs_of: dict[Path, dict[str, Any]]) -> bool:
        """Make each file from its inputs, and say whether any failed."""
        ends: dict[Path, Path | Failure] = {}
        tasks = {}
        for path, inputs in inputs_of.items():
            case = {"name": path.stem} if self.job.split else {}
            if failure := failure_of(inputs):
                ends[path] = failure
            elif found := self.find(key := self.key(inputs, case)):
                ends[path] = found[0]
            else:
                tasks[path] = self.task(key, case.get("name", ""), inputs | case)
        ends |= zip(tasks, self.carry_out(list(tasks.values())), strict=True)
        for path, end in ends.items():
            failure_path(path).unlink(missing_ok=True)
            if isinstance(end, Path):
                link(end, path)
            else:
                write_json(failure_path(path), end)
        return not all(isinstance(end, Path) for end in ends.values())

    def key(self, inputs: dict[str, Any], *more: object) -> str:
        contents = {name: list(map(_content, _listed(paths))) for name, paths in inputs.items()}
        return digest(self.job.key, contents, more, digits=24)

    def find(self, key: str) -> list[Path]:
        if self.output.stem in self._launch.get("forced", ()):
            self.shelf.forget(self.rule, key, before=self._launch["time"])
        found = list(filter(_opens, self.shelf.find(self.rule, key)))
        self.entries.update(found)
        return found

    def task(self, key: str, label: str, inputs: dict[str, Any], variant: object = None) -> Task:
        ending = self.output.suffix or (".h5" if self.job.split else ".json")
        draft = self.shelf.folder / self.rule / f"{key}.{digest(variant)}.draft{ending}"
        return Task(self.rule, f"{self.job.title} {label}".strip(), draft, self.arguments | inputs)

    def carry_out(self, tasks: list[Task]) -> list[Path | Failure]:
        # Two rows can be alike in all but name.
        distinct = list({task.draft: task for task in tasks}.values())
        ends: dict[Path, Path | Failure] = {}
        with own_gpu() if self.job.gpus and tasks else nullcontext():
            context = (self.job.limit, self.log, self.present, self.output.parents[1])
            workers = min(len(distinct), self._workers)
            answers = run_tasks(distinct, workers, *context) if tasks else ()
            for task, answer in zip(distinct, answers, strict=True):
                if not isinstance(answer, str):
                    ends[task.draft] = entry = self.shelf.keep(task.draft, answer)
                    self.entries.add(entry)
                elif self.rule in FALLIBLE:
                    print(f"{self.rule} {task.title}: FAILED. {answer}", file=sys.stderr)
                    log = str(self.log.resolve())
                    ends[task.draft] = {"reason": f"{self.rule}: {answer}", "log": log}
                else:
                    raise UserError(answer)
        return [ends[task.draft] for task in tasks]


def failure_of(inputs: dict[str, Any]) -> Failure | None:
    notes = (failure_path(path) for paths in inputs.values() for path in _listed(paths))
    return next((read_json(note) for note in notes if note.exists()), None)


@cache
def _content(path: Path) -> str:
    return content(path) if path.is_dir() else sha256(path)


def _listed(paths: Path | list[Path] | None) -> list[Path]:
    return [paths] if isinstance(paths, Path) else paths or []


def _opens(entry: Path) -> bool:
    with suppress(UserError):
        (read_record if entry.suffix == ".h5" else read_json)(entry)
        return True
    return False
