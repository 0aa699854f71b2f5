"""`mocobench export OUT -o DIR`: write a run's cases for a method that runs elsewhere."""

from pathlib import Path

from tqdm import tqdm

from mocobench.core.files import new_folder
from mocobench.errors import UserError
from mocobench.exchange.exporting import export
from mocobench.runs.stored import StoredRun

MOST_PAIRS = 10_000


def main(out: Path, output: Path, training: int) -> None:
    if not 0 <= training <= MOST_PAIRS:
        raise UserError(f"Give --training a number from 0 to {MOST_PAIRS}, not {training}.")
    run = StoredRun(out)
    count = len(run.scenarios) * (len(run.cases) + training)
    with new_folder(output) as folder:
        list(tqdm(export(run, folder, training), total=count, unit="file", disable=None))
    print(
        f"Wrote {count} files to {output}. For each SCENARIO/CASE.h5, write the corrected image as "
        "'reconstruction', with the axes and the scale of its 'image'. Then run mocobench import."
    )
