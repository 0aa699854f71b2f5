"""`python -m mocobench.workflow estimate CORES < STAMPS`: how long will these jobs take here?

Each training and each method is timed on a few steps of a synthetic case, and scaled up by its
own `train_steps` or `steps` parameter.
"""

import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from mocobench.core.case import Case
from mocobench.data.cataloguing import build_catalog
from mocobench.data.prepare import prepare_slices
from mocobench.data.settings import DataSettings
from mocobench.devices import visible_gpus
from mocobench.errors import UserError
from mocobench.plugins.method import Method
from mocobench.plugins.training import Training
from mocobench.tracks.simulated.scenario import Scenario
from mocobench.tracks.simulated.simulate import simulate
from mocobench.workflow.tasks import Job, Task

FEW, MORE = 1, 3


def estimate(jobs: list[Job], matrix: int, scenario: Scenario) -> dict[str, float]:
    """Seconds of one core, or one GPU, for each kind of work that could be timed."""
    ((_, still),) = prepare_slices(build_catalog(DataSettings(matrix=matrix), 0), "train", [0])
    per_task: dict[str, float] = {}
    totals: dict[str, float] = defaultdict(float)
    for job in jobs:
        name = f"{job.batch.rule} {job.batch.label}"
        if name not in per_task:
            pair = simulate(still, scenario, 0, job.tasks[0].arguments["device"])
            torch.set_num_threads(job.batch.threads)
            try:
                per_task[name] = _time_task(job.batch.rule, job.tasks[0], pair)
            except Exception:  # The job itself will report it, with a log.
                per_task[name] = 0
                print(f"{name} could not be timed, and is left out.", file=sys.stderr)
        totals[name] += per_task[name] * len(job.pending())
    return totals


def _time_task(rule: str, task: Task, pair: Case) -> float:
    arguments = task.arguments
    parameters = arguments["parameters"] if rule == "train" else arguments["candidates"][0][0]
    method = Method(Path(arguments["method"]), parameters, arguments["device"])
    steps = method.steps(rule)

    def seconds(count: int) -> float:
        shortened = method.with_steps(rule, count)
        if rule == "train":
            return time_call(lambda: shortened.train(Training(lambda _: pair, 0), 0))
        return shortened.timed(pair.scan, 0, pair.mask, pair.motion)[1]

    if steps is None and rule == "train":
        raise UserError("No parameter says how many steps it takes.")
    if steps is None:
        return seconds(FEW)
    seconds(FEW)
    few, more = seconds(FEW), seconds(MORE)
    return few + (steps - FEW) * max(0, more - few) / (MORE - FEW)


def time_call(run: Callable[[], Any]) -> float:
    started = time.perf_counter()
    run()
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter() - started


def _spell(seconds: float) -> str:
    return f"{seconds / 3600:.1f} hours" if seconds > 5400 else f"{seconds / 60:.0f} min"


def main(cores: str) -> None:
    *others, report = map(Job.load, sys.stdin.read().splitlines())
    jobs = [job for job in others if job.batch.rule in ("train", "correct")]
    if not jobs:
        return
    print("Timing a few steps, to say how long this run will take...", file=sys.stderr)
    layout = report.tasks[0].arguments["layout"]
    # Costs grow with the number of movements, so take the mean over the scenarios.
    scenarios = [Scenario(**scenario["settings"]) for scenario in layout["scenarios"]]
    movements = round(sum(sum(s.movements) / 2 for s in scenarios) / len(scenarios))
    typical = scenarios[0].model_copy(
        update={"movements": (movements,) * 2, "through_plane": False}
    )
    totals = estimate(jobs, layout["settings"]["dataset"]["matrix"], typical)
    workers = max(1, len(visible_gpus())) if jobs[0].batch.gpu else int(cores)
    counts = Counter(f"{job.batch.rule} {job.batch.label}" for job in jobs)
    longest = max(totals[name] / counts[name] for name in totals)
    largest = sorted(totals, key=totals.__getitem__, reverse=True)[:4]
    parts = ", ".join(f"{name} {_spell(totals[name])}" for name in largest)
    total = _spell(max(longest, sum(totals.values()) / workers))
    print(
        f"Expect roughly {total}, with {workers} at a time. Most of the work: {parts}.",
        file=sys.stderr,
    )
