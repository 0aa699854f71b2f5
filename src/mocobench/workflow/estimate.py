"""`python -m mocobench.workflow estimate CORES < JOBS`: how long will these jobs take here?

Each training and each method is timed on a few steps of a synthetic case, and scaled up by its
own `train_steps` or `steps` parameter.
"""

import json
import sys
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from mocobench.config import Settings
from mocobench.core.case import Case
from mocobench.data.cataloguing import build_catalog
from mocobench.data.prepare import prepare_slices
from mocobench.data.settings import DataSettings
from mocobench.devices import visible_gpus
from mocobench.errors import UserError
from mocobench.lineup import named_scenarios
from mocobench.plugins.method import Method
from mocobench.plugins.training import Training
from mocobench.tracks.simulated.simulate import simulate
from mocobench.workflow.job import Job

FEW, MORE = 1, 3


def _time_job(job: Job, pair: Case) -> float:
    """Seconds of one core, or one GPU."""
    arguments = job.recipe | job.where
    parameters = arguments["parameters"] if job.rule == "train" else arguments["candidates"][0]
    method = Method(Path(arguments["method"]), parameters, arguments["device"])
    steps = method.steps(job.rule)

    def seconds(count: int) -> float:
        shortened = method.with_steps(job.rule, count)
        if job.rule == "train":
            return time_call(lambda: shortened.train(Training(lambda _: pair, 0), 0))
        return shortened.timed(pair.scan, 0, pair.mask, pair.motion)[1]

    if steps is None and job.rule == "train":
        raise UserError("No parameter says how many steps it takes.")
    if steps is None:
        return job.count * seconds(FEW)
    seconds(FEW)
    few, more = seconds(FEW), seconds(MORE)
    return job.count * (few + (steps - FEW) * max(0, more - few) / (MORE - FEW))


def time_call(run: Callable[[], Any]) -> float:
    started = time.perf_counter()
    run()
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter() - started


def _spell(seconds: float) -> str:
    return f"{seconds / 3600:.1f} hours" if seconds > 5400 else f"{seconds / 60:.0f} min"


def _typical_pair(settings: Settings, device: str) -> Case:
    """Costs grow with the number of movements, so it has their mean over the scenarios."""
    scenarios = [s.training if s.scored.is_real else s.scored for s in named_scenarios(settings)]
    movements = round(sum(sum(s.movements) / 2 for s in scenarios) / len(scenarios))
    typical = scenarios[0].model_copy(
        update={"movements": (movements,) * 2, "through_plane": False}
    )
    catalog = build_catalog(DataSettings(matrix=settings.dataset.matrix), 0)
    ((_, still),) = prepare_slices(catalog, "train", [0])
    pair = simulate(still, typical, 0, device)
    return replace(pair, given_mask=pair.mask)


def main(cores: str) -> None:
    pending = [Job(**job) for job in json.load(sys.stdin)]
    if not (jobs := [job for job in pending if job.rule in ("train", "correct")]):
        return
    print("Timing a few steps, to say how long this run will take...", file=sys.stderr)
    settings = Settings(**pending[-1].where["settings"])
    devices = {job.recipe["device"] for job in jobs}
    pairs = {device: _typical_pair(settings, device) for device in devices}
    totals: Counter[str] = Counter()
    timed: dict[str, float] = {}
    for job in jobs:
        name = f"{job.rule} {Path(job.where['method']).stem}"
        torch.set_num_threads(job.threads)
        try:
            if name not in timed:
                timed[name] = _time_job(job, pairs[job.recipe["device"]])
        except Exception:  # The job itself will report it, with a log.
            timed[name] = 0
            print(f"{name} could not be timed, and is left out.", file=sys.stderr)
        totals[name] += round(timed[name])
    workers = max(1, len(visible_gpus())) if "cuda" in devices else int(cores)
    longest = max([seconds for name, seconds in timed.items() if name.startswith("train")] + [0])
    parts = ", ".join(f"{name} {_spell(seconds)}" for name, seconds in totals.most_common(4))
    total = _spell(max(longest, totals.total() / workers))
    print(
        f"Expect roughly {total}, with {workers} at a time. Most of the work: {parts}.",
        file=sys.stderr,
    )
