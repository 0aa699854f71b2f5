"""`python -m mocobench.workflow job PARAMS OUTPUT LOG CORES --INPUT PATH...`: what a rule runs."""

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
from mocobench.seeds import digest


def run(inputs: dict[str, Any], **job: Any) -> None:
    # NumPy reads the number of threads as it loads.
    from mocobench.workflow.runner import Runner
    from mocobench.workflow.score_table import score

    if job.pop("conda"):
        sys.path.append(sysconfig.get_path("purelib", "venv", {"base": os.environ["CONDA_PREFIX"]}))
    runner = Runner(**job)
    output, failed = runner.output, False
    runner.shelf.receipt(output).unlink(missing_ok=True)
    if runner.rule == "score":
        failed = score(runner, inputs["case"], inputs["results"])
    elif runner.rule == "report":  # It is never reused, since it moves into place.
        task = runner.task(digest(output.name), "", {"draft": output, "log": runner.log})
        runner.entries += [end for end in runner.carry_out([task]) if isinstance(end, Path)]
    elif runner.split:
        output.mkdir(exist_ok=True)
        failed = runner.make({output / f"{case}.h5": _at(inputs, case) for case in runner.cases})
    else:
        failed = runner.make({output: inputs})
        output.touch()  # Without a file, Snakemake would leave out the report.
    runner.shelf.sign(output, runner.entries, not failed)


def _at(inputs: dict[str, Any], case: str) -> dict[str, Any]:
    """The inputs of one case. A folder holds a file for each."""
    return {
        name: path / f"{case}.h5" if isinstance(path, Path) and path.is_dir() else path
        for name, path in inputs.items()
    }


def main(params: str, output: str, log: str, cores: str, *words: str) -> None:
    parser, job = ArgumentParser(), json.loads(params)
    for option in (word for word in words if word.startswith("--")):
        is_list = option in ("--weights", "--results")
        parser.add_argument(option, type=Path, nargs="*" if is_list else "?")
    # The planned number and not the cores at hand, since rounding depends on it.
    os.environ.update({f"{name}_NUM_THREADS": str(job["threads"]) for name in THREAD_VARIABLES})
    note = failure_path(Path(log))
    note.unlink(missing_ok=True)  # This may be a second try.
    try:
        inputs = vars(parser.parse_args(words))
        run(inputs, **job, output=Path(output), log=Path(log), cores=int(cores))
    except (UserError, OSError) as error:
        # The run prints it last, below Snakemake's own notice.
        write_text(note, str(error))
        sys.exit(1)
