"""Train one network on the training subjects' scans, real or simulated."""

import shutil
import time
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from torch import Tensor

from mocobench.core.case import Case
from mocobench.core.files import read_json, write_json
from mocobench.core.scan import Scan
from mocobench.core.store import cases_in, read_fields, write_record
from mocobench.data.catalog import Catalog
from mocobench.data.slices import Slice
from mocobench.plugins.detector import flag_lines
from mocobench.plugins.discovery import DETECTOR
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
    held_out: Path,
    detector: Path | None,
    detection: dict[str, Any] | None,
    start: str | None,
    tested: Path | None,
    reuse: int,
    fold: int,
    seed: int,
    device: str,
) -> None:
    motion, trainee = Scenario(**scenario), Method(Path(method), parameters, device)
    people, first = set[str](), None
    if start and tested:
        RECORDER.note("file", Path(start))
        first = read_weights(Path(start))
        people.update(first.get("people", ()))
        refuse_seen_people(people, Catalog.load(tested), Path(start))
    is_unpaired = trainee.declaration.learns_from == "unpaired"
    files = _files(examples, is_unpaired)
    unseen = _files(held_out, is_unpaired, fold)
    people.update(read_fields(path)["subject"] for path in files + unseen)

    pairs = TrainingPairs(
        _reader(files, motion),
        len(files),
        motion,
        seed,
        device,
        companions=trainee.declaration.companions(trainee.values),
        is_unpaired=is_unpaired,
        detect=_detector(detector, detection, device) if detector and detection else None,
    )
    checks = replace(
        pairs, example=_reader(unseen, motion), count=len(unseen), purpose="validation"
    )
    n_checks = 0 if is_unpaired and checks.count < 2 else checks.count

    checkpoints = output.with_name(output.name.replace(".draft.h5", ".checkpoints"))
    training = Training(
        pairs,
        pairs.seed,
        validation=lambda: list(map(checks, range(n_checks))),
        reuse=reuse,
        checkpoints=checkpoints,
        progress=_watch_code(checkpoints),
    )
    started = time.perf_counter()
    weights = trainee.train(training, pairs.seed, first)
    seconds = time.perf_counter() - started
    print(f"{seconds:.1f} s, of which {training.batch_seconds:.1f} s making batches")
    course = {"curves": training.curves, "batch_share": training.batch_seconds / seconds}
    facts = {"seconds": seconds + training.resumed_seconds, "people": sorted(people)}
    write_record(output, weights | facts | course)
    shutil.rmtree(checkpoints, ignore_errors=True)


def _files(folder: Path, are_distinct: bool, fold: int | None = None) -> list[Path]:
    """Slices come round again once they are used up, and could then meet as a pair."""
    paths = (folder / f"{name}.h5" for name in cases_in(folder))
    fields = {path: read_fields(path) for path in paths}
    files = [path for path in fields if fold in (None, fields[path]["fold"])]
    return [*{fields[path]["identity"]: path for path in files}.values()] if are_distinct else files


def _reader(files: list[Path], motion: Scenario) -> Callable[[int], Slice | Case]:
    """It keeps in memory only what this motion needs."""

    @lru_cache(256 if motion.coils == 1 and not motion.through_plane else 32)
    def example(index: int) -> Slice | Case:
        if motion.is_real:
            return Case.load(files[index])
        still = Slice.load(files[index])
        if still.slab is not None and not motion.through_plane:
            middle = len(still.slab) // 2
            still = replace(still, slab=still.slab[middle - 1 : middle + 2].copy())
        return still if motion.coils > 1 else replace(still, coil_images=None)

    return example


def _detector(weights: Path, parameters: dict[str, Any], device: str) -> Callable[[Scan], Tensor]:
    detector = Method(DETECTOR, parameters, device)
    detector.load(weights)
    model = detector.network()
    return lambda scan: flag_lines(scan, model, parameters["threshold"])


def _watch_code(checkpoints: Path) -> Callable[[str], None]:
    """Drop the checkpoints of other code, and give what reports progress before each new one."""
    used = checkpoints / "facts.json"
    if not (
        used.exists() and RECORDER.present and RECORDER.present.holds(read_json(used)["facts"])
    ):
        shutil.rmtree(checkpoints, ignore_errors=True)

    def progress(text: str) -> None:
        write_json(used, {"facts": RECORDER.facts()})
        console.progress(text)

    return progress
