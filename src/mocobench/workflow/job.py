"""`python -m mocobench.workflow job STAMP LOG`: what every rule runs."""

import os
import sys
import time
from contextlib import nullcontext
from pathlib import Path

from mocobench.core.files import read_json, write_json, write_text
from mocobench.devices import own_gpu
from mocobench.errors import UserError
from mocobench.workflow.sources import code_digest
from mocobench.workflow.tasks import FALLIBLE_RULES, Job, Task, failure_path
from mocobench.workflow.worker import Worker

THREAD_VARIABLES = ("OMP", "MKL", "OPENBLAS", "NUMBA")


def run_job(job: Job, log: Path) -> None:
    # The planned number and not the cores at hand, since rounding depends on it.
    os.environ.update({f"{name}_NUM_THREADS": str(job.batch.threads) for name in THREAD_VARIABLES})
    pending = job.pending()
    if pending and code_digest(map(Path, job.batch.sources)) != job.batch.code:
        raise UserError(f"The code of {job.batch.label} was edited during the run. Run again.")
    worker = Worker(log)
    try:
        with own_gpu() if job.batch.gpu and pending else nullcontext():
            for task in pending:
                _run_task(job, task, worker, log)
    finally:
        worker.stop()
    Path(job.stamp).touch()


def _run_task(job: Job, task: Task, worker: Worker, log: Path) -> None:
    rule, failure = job.batch.rule, failure_path(task.output)
    failure.unlink(missing_ok=True)
    fallible = rule in FALLIBLE_RULES
    for path in task.inputs if fallible else []:
        if not Path(path).exists() and failure_path(path).exists():
            write_json(failure, read_json(failure_path(path)))
            return
    started = time.perf_counter()
    error = worker.run(rule, task, job.time_limit)
    if error and not fallible:
        raise UserError(error)
    if error:
        write_json(failure, {"reason": f"{rule}: {error}", "log": str(log)})
        print(f"{rule} {task.title}: FAILED. {error}", file=sys.stderr)
    elif (seconds := time.perf_counter() - started) > 10:
        print(f"{rule} {task.title}: done in {seconds:.0f} s", file=sys.stderr)


def main(stamp: str, log: str) -> None:
    try:
        run_job(Job.load(stamp), Path(log))
    except UserError as error:
        # The run prints it last, below Snakemake's own notice.
        write_text(failure_path(stamp), str(error))
        sys.exit(1)
