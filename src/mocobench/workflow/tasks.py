"""A task makes one stored file. A job is a batch of tasks that Snakemake schedules."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mocobench.config import Resources
from mocobench.core.files import read_json, write_json
from mocobench.seeds import digest

RULES = ("catalog", "prepare", "simulate", "train", "correct", "select", "score", "report")
# These run plugins' code, or wait on it. Their failures are recorded and the run goes on.
FALLIBLE_RULES = ("train", "correct", "select", "score")


@dataclass(frozen=True)
class Batch:
    """What the tasks of one job share."""

    rule: str
    label: str
    sources: tuple[str, ...]
    code: str
    seconds_per_task: float
    threads: int = 1
    gpu: bool = False


@dataclass(frozen=True)
class Task:
    """Its output's path holds a digest of all that the output depends on, so none is ever stale."""

    output: str
    title: str
    inputs: list[str]
    arguments: dict[str, Any]


@dataclass(frozen=True)
class Job:
    batch: Batch
    tasks: list[Task]
    stamp: str
    """The file that tells Snakemake that the job has run."""
    time_limit: float | None
    memory_mb: int
    needs: list[str] = field(default_factory=list)

    @property
    def minutes(self) -> int:
        """Run time to ask a scheduler for, with room for a slow node."""
        return math.ceil(2 * len(self.tasks) * self.batch.seconds_per_task / 60) + 5

    @property
    def gpus(self) -> int | None:
        return 1 if self.batch.gpu else None

    def pending(self) -> list[Task]:
        return [task for task in self.tasks if not Path(task.output).exists()]

    def save(self) -> None:
        parts = {"batch": vars(self.batch), "tasks": [vars(task) for task in self.tasks]}
        write_json(Path(f"{self.stamp}.json"), vars(self) | parts)

    @classmethod
    def load(cls, stamp: str) -> "Job":
        saved = read_json(Path(f"{stamp}.json"))
        batch, tasks = Batch(**saved.pop("batch")), [Task(**task) for task in saved.pop("tasks")]
        return cls(batch, tasks, **saved)


def failure_path(output: str | Path) -> Path:
    """Where the reason is kept when `output` could not be made."""
    return Path(f"{output}.failed")


def make_jobs(
    tasks: Iterable[tuple[Batch, Task]], work: Path, resources: Resources
) -> dict[str, Job]:
    """Cut tasks into jobs of about the same length, by stamp."""
    batches = defaultdict(list)
    for batch, task in tasks:
        batches[batch].append(task)
    jobs = [job for batch in batches for job in _cut(batch, batches[batch], work, resources)]
    maker = {task.output: job.stamp for job in jobs for task in job.tasks}
    for job in jobs:
        job.needs.extend(sorted({maker[path] for task in job.tasks for path in task.inputs}))
    return {job.stamp: job for job in jobs}


def _cut(batch: Batch, tasks: list[Task], work: Path, resources: Resources) -> Iterator[Job]:
    size = (
        1 if batch.rule == "train" else max(1, int(resources.job_seconds / batch.seconds_per_task))
    )
    limits = {"train": resources.training_time_limit, "correct": resources.time_limit}
    memory = resources.memory_mb if batch.rule in limits else 2000
    for start in range(0, len(tasks), size):
        chunk = tasks[start : start + size]
        name = f"{batch.label}-{digest([task.output.removeprefix(str(work)) for task in chunk])}"
        stamp = work / "jobs" / batch.rule / f"{name}.done"
        yield Job(batch, chunk, str(stamp), limits.get(batch.rule), memory)
