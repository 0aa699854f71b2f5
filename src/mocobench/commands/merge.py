"""`mocobench merge A B -o OUT`: one table from runs on the same cases."""

from pathlib import Path

from mocobench.core.files import new_folder
from mocobench.exchange.merging import merge
from mocobench.reporting.outputs import write_outputs
from mocobench.reporting.run import Run
from mocobench.runs.output_folder import OutputFolder
from mocobench.runs.ownership import seal


def main(first: Path, others: list[Path], output: Path) -> None:
    runs = list(map(Run, [first, *others]))
    with new_folder(output) as folder:
        merge(runs, folder)
        write_outputs(Run(folder), folder)
        seal(folder)
    print(OutputFolder(output).summary())
