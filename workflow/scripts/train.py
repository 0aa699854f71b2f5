"""Train one network on the training subjects' pairs, real or simulated."""

import shutil
import time
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from mocobench.core.case import Case
from mocobench.core.files import read_json, write_json
from mocobench.core.store import cases_in, read_fields, write_record
from mocobench.data.catalog import Catalog
from mocobench.data.slices import Slice
from mocobench.plugins.method import Method
from mocobench.plugins.training import Training
from mocobench.plugins.usage import RECORDER
from mocobench.plugins.weights import read_weights
from mocobench.runs.borrowing import refuse_seen_people
from mocobench.tracks.simulated.scenario import Scenario
from mocobench.tracks.training_pairs import TrainingPairs
from mocobench.workflow import console


def run(
    output: Path,
    method: str,
    parameters: dict[str, Any],
    scenario: dict[str, Any],
    examples: Path,
    start: str | None,
    tested: Path | None,
    reuse: int,
    seed: int,
    device: str,
) -> None:
    motion = Scenario(**scenario)
    names, people, first = cases_in(examples), set[str](), None
    if start and tested:
        RECORDER.note("file", Path(start))
        first = read_weights(Path(start))
        people.update(first.get("people", ()))
        refuse_seen_people(people, Catalog.load(tested), Path(start))
    people.update(read_fields(examples / f"{name}.h5")["subject"] for name in names)

    @lru_cache(256 if motion.coils == 1 and not motion.through_plane else 32)
    def example(index: int) -> Slice | Case:
        if motion.is_real:
            return Case.load(examples / f"{names[index]}.h5")
        whole = Slice.load(examples / f"{names[index]}.h5")
        coil_images = whole.coil_images if motion.coils > 1 else None
        return replace(
            whole, coil_images=coil_images, slab=whole.slab if motion.through_plane else None
        )

    pairs = TrainingPairs(example, len(names), motion, seed, device)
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
    weights = trainee.train(training, pairs.seed, first)
    seconds = time.perf_counter() - started
    print(f"{seconds:.1f} s, of which {training.simulation_seconds:.1f} s simulating")
    facts = {"seconds": seconds + training.resumed_seconds, "people": sorted(people)}
    write_record(output, weights | facts)
    shutil.rmtree(checkpoints, ignore_errors=True)
