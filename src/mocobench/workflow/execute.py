"""`python -m mocobench.workflow execute JOB DATA OUTPUT LOG CORES --INPUT PATH...` does a job."""

import json
import os
import sys
import sysconfig
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from mocobench.core.files import failure_path, write_text
from mocobench.devices import THREAD_VARIABLES
from mocobench.errors import UserError
from mocobench.workflow.job import Job


def main(description: str, data: str, output: str, log: str, cores: str, *words: str) -> None:
    parser, job = ArgumentParser(), Job(**json.loads(description) | {"output": output})
    for option in (word for word in words if word.startswith("--")):
        is_list = option in ("--weights", "--results")
        parser.add_argument(option, type=Path, nargs="*" if is_list else "?")
    # The planned number and not the cores at hand, since rounding depends on it.
    os.environ.update({f"{name}_NUM_THREADS": str(job.threads) for name in THREAD_VARIABLES})
    if job.conda:
        sys.path.append(sysconfig.get_path("purelib", "venv", {"base": os.environ["CONDA_PREFIX"]}))
    note = failure_path(Path(log))
    note.unlink(missing_ok=True)  # This may be a second try.
    try:
        _run(vars(parser.parse_args(words)), job, json.loads(data), Path(log), int(cores))
    except (UserError, OSError) as error:
        # The run prints it last, below Snakemake's own notice.
        write_text(note, str(error))
        sys.exit(1)


def _run(inputs: dict[str, Any], job: Job, data: str | None, log: Path, cores: int) -> None:
    # NumPy reads the number of threads as it loads.
    from mocobench.workflow.runner import Runner
    from mocobench.workflow.score_table import score

    runner = Runner(job, Path(data) if data else None, log, cores)
    output = runner.output
    runner.shelf.receipt(output).unlink(missing_ok=True)
    if job.rule == "report":  # It is never reused, and its files move away.
        runner.carry_out([runner.task(job.name[-12:], "", {"draft": output, "log": log})])
        runner.shelf.sign(output, runner.entries, is_whole=True, files=0)
        return
    if job.rule == "score":
        failed = score(runner, inputs["case"], inputs["results"])
    elif job.split:
        output.mkdir(exist_ok=True)
        failed = runner.make(
            {output / f"{case}.h5": _at(inputs, case) for case in _cases(job, inputs)}
        )
    else:
        failed = runner.make({output: inputs})
        output.touch()  # Without a file, Snakemake would leave out the report.
    runner.shelf.sign(output, runner.entries, not failed)


def _cases(job: Job, inputs: dict[str, Any]) -> list[str]:
    """The catalog says how many there are, and every later job follows."""
    from mocobench.core.store import case_names, cases_in
    from mocobench.data.catalog import Catalog

    if "catalog" not in inputs:
        return cases_in(inputs.get("still") or inputs["case"])
    catalog = Catalog.load(inputs["catalog"])
    if job.split == "train":
        catalog = catalog.for_fold(job.recipe["fold"])
    try:
        return case_names(job.split, catalog.count(job.split, job.count, job.rule == "pair"))
    except UserError:
        if job.is_optional:
            return []
        raise


def _at(inputs: dict[str, Any], case: str) -> dict[str, Any]:
    """The inputs of one case. A folder holds a file for each."""
    return {
        name: path / f"{case}.h5" if isinstance(path, Path) and path.is_dir() else path
        for name, path in inputs.items()
    }
