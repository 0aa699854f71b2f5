"""Train one network on pairs simulated from the training subjects."""

import shutil
import time
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from mocobench.core.files import read_json, write_json
from mocobench.core.store import case_names, write_record
from mocobench.data.slices import Slice
from mocobench.plugins.method import Method
from mocobench.plugins.training import Training
from mocobench.plugins.usage import RECORDER
from mocobench.tracks.simulated.scenario import Scenario
from mocobench.tracks.simulated.training_pairs import TrainingPairs
from mocobench.workflow import console


def run(
    output: Path,
    method: str,
    parameters: dict[str, Any],
    scenario: dict[str, Any],
    stills: Path,
    reuse: int,
    seed: int,
    device: str,
) -> None:
    motion = Scenario(**scenario)
    count = len(list(stills.glob("train-*.h5")))
    names = case_names("train", count)

    @lru_cache(256 if motion.coils == 1 and not motion.through_plane else 32)
    def still(index: int) -> Slice:
        whole = Slice.load(stills / f"{names[index]}.h5")
        coil_images = whole.coil_images if motion.coils > 1 else None
        return replace(
            whole, coil_images=coil_images, slab=whole.slab if motion.through_plane else None
        )

    pairs = TrainingPairs(still, count, motion, seed, device)
    checkpoints = output.with_name(output.name.replace(".draft.h5", ".checkpoints"))
    used = checkpoints / "facts.json"
    if not (
        used.exists() and RECORDER.present and RECORDER.present.holds(read_json(used)["facts"])
    ):
        shutil.rmtree(checkpoints, ignore_errors=True)

    def progress(text: str) -> None:
        """It comes before each checkpoint, which is of use only with the same code."""
        write_json(used, {"facts": RECORDER.facts()})
        console.progress(text)

    training = Training(pairs, pairs.seed, reuse=reuse, checkpoints=checkpoints, progress=progress)
    trainee = Method(Path(method), parameters, device)
    started = time.perf_counter()
    weights = trainee.train(training, pairs.seed)
    seconds = time.perf_counter() - started
    print(f"{seconds:.1f} s, of which {training.simulation_seconds:.1f} s simulating")
    write_record(output, weights | {"seconds": seconds + training.resumed_seconds})
    shutil.rmtree(checkpoints, ignore_errors=True)
