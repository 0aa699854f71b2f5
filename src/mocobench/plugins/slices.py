"""Correcting all the slices of one scan: on every core, and with help from each other."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import chdir, suppress
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

import psutil

from mocobench.core.companions import neighbours_of
from mocobench.core.scan import Result, Scan
from mocobench.errors import Skip
from mocobench.plugins.corrector import Correction, Corrector, uncorrected
from mocobench.plugins.job_state import as_in_a_job
from mocobench.rigid.echo_trains import count_shots, lacks_order
from mocobench.rigid.measurement import Measurement

# How far through the stack the slices lie that show the shots, and that are corrected first.
WITNESSES, SCOUTS = (0.2, 0.35, 0.5, 0.65, 0.8), (0.35, 0.6)
# A worker holds its libraries, and about this many times its slice's k-space.
WORKER_BYTES, COPIES = 700_000_000, 30


def correct_slices(corrector: Corrector, scans: Sequence[Scan]) -> Iterator[Correction]:
    """Each slice's correction, in order. The number of cores changes none of them."""
    if len(scans) == 1:
        yield corrector.apply(scans[0])
        return
    from joblib import Parallel, cpu_count, delayed, parallel_config

    method = corrector.method
    magnitudes = lru_cache(8)(lambda index: uncorrected(scans[index]).abs())

    def given(index: int) -> Scan:
        scan = scans[index]
        if "neighbours" not in method.declaration.companions(method.values):
            return scan
        images = {name: magnitudes(n) for name, n in neighbours_of(index, len(scans)).items()}
        fitting = {name: image for name, image in images.items() if image.shape == scan.shape}
        return replace(scan, companions=fitting | dict(scan.companions))

    def corrected(indices: Sequence[int], others: Sequence[Result]) -> Iterator[Correction]:
        # Processes, since each call of a method seeds the global generators and imports afresh.
        with parallel_config("loky", inner_max_num_threads=1):
            pool = Parallel(workers, return_as="generator", batch_size=1, max_nbytes=None)
        apply = partial(corrector.apply, count=count, other_slices=others)
        tasks = (delayed(_work)(apply, given(index).to(device), Path.cwd()) for index in indices)
        for correction in pool(tasks):
            psutil.heap_trim()  # The results would pin the freed memory of every slice's k-space.
            yield correction

    middle, device = scans[len(scans) // 2], method.device
    room = psutil.virtual_memory().available // (WORKER_BYTES + COPIES * middle.kspace.nbytes)
    workers = max(1, min(cpu_count(), len(scans), room)) if device == "cpu" else 1
    count = _shared_count(scans) if corrector.is_raw else None
    shares = method.declaration.needs("other_slices")
    scouts = _at(SCOUTS, scans) if shares and (count or middle.is_multishot) else []
    yield from corrected(range(len(scans)), list(corrected(scouts, [])))


def _work(apply: Callable[[Scan], Correction], scan: Scan, folder: Path) -> Correction:
    """A worker outlives its call, and the caller may have changed folders since."""
    with chdir(folder), as_in_a_job(threads=1):
        return apply(scan)


def _shared_count(scans: Sequence[Scan]) -> int | None:
    witnesses = []
    for scan in filter(lacks_order, (scans[index] for index in _at(WITNESSES, scans))):
        with suppress(Skip):
            witnesses.append(Measurement.of(scan))
    return count_shots(witnesses) if witnesses else None


def _at(shares: Sequence[float], scans: Sequence[Scan]) -> list[int]:
    return sorted({int(share * len(scans)) for share in shares})
