"""Train one network on pairs simulated from the training subjects."""

import shutil
import time
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from mocobench.core.case import Case
from mocobench.core.store import write_record
from mocobench.data.slices import Slice
from mocobench.plugins.method import Method
from mocobench.plugins.training import Training
from mocobench.seeds import derive_seed
from mocobench.tracks.simulated.scenario import Scenario
from mocobench.tracks.simulated.simulate import simulate
from mocobench.workflow import console


def run(
    output: Path,
    method: str,
    parameters: dict[str, Any],
    scenario: dict[str, Any],
    stills: list[str],
    count: int,
    reuse: int,
    seed: int,
    device: str,
) -> None:
    motion = Scenario(**scenario)

    @lru_cache(256 if motion.coils == 1 and not motion.through_plane else 32)
    def still(index: int) -> Slice:
        whole = Slice.load(Path(stills[index]))
        coil_images = whole.coil_images if motion.coils > 1 else None
        return replace(
            whole, coil_images=coil_images, slab=whole.slab if motion.through_plane else None
        )

    def make_pair(number: int) -> Case:
        epoch, position = divmod(number, count)
        index = np.random.default_rng([seed, epoch]).permutation(count)[position]
        return simulate(still(index), motion, derive_seed(seed, number), device)

    checkpoints = output.with_suffix(".checkpoints")
    training = Training(
        make_pair, seed, reuse=reuse, checkpoints=checkpoints, progress=console.progress
    )
    trainee = Method(Path(method), parameters, device)
    started = time.perf_counter()
    weights = trainee.train(training, seed)
    seconds = time.perf_counter() - started
    print(f"{seconds:.1f} s, of which {training.simulation_seconds:.1f} s simulating")
    write_record(output, weights | {"seconds": seconds + training.resumed_seconds})
    shutil.rmtree(checkpoints, ignore_errors=True)
