"""`mocobench import OUT DIR --name NAME`: score images from elsewhere as a row of a run."""

import re
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from mocobench.errors import UserError
from mocobench.exchange.imported import add_row, store
from mocobench.exchange.returned import returned_images
from mocobench.reporting.outputs import write_outputs
from mocobench.reporting.run import Run
from mocobench.runs.output_folder import IMPORTED, OutputFolder

NAME = re.compile(r"\w[\w .,+()=-]{0,59}")


def main(out: Path, source: Path, name: str, force: bool) -> None:
    run, folder = Run(out), OutputFolder(out)
    place = folder.path / IMPORTED / name
    _check_name(name, run, place, force)
    folder.lock()
    folder.refuse_clashes()
    with TemporaryDirectory(prefix=".partial-", dir=folder.path) as scratch:
        stored, draft = Path(scratch, "results"), Path(scratch, "tables")
        store(run, returned_images(run, source), stored)
        add_row(run, name, draft, stored)
        if run.record.detector:
            shutil.copyfile(run.tables / "detector.csv", draft / "detector.csv")
        place.parent.mkdir(exist_ok=True)
        if place.exists():
            place.rename(Path(scratch, "replaced"))
        stored.rename(place)
        write_outputs(Run(out, tables=draft), draft)
        folder.make_way(draft)
        folder.publish(draft)
    print(folder.summary())


def _check_name(name: str, run: Run, place: Path, force: bool) -> None:
    if not NAME.fullmatch(name):
        raise UserError(f"Give a --name of up to 60 letters, digits and .,+()=-_, not '{name}'.")
    if name == "detector" or (name in run.methods and not run.methods[name].imported):
        raise UserError(f"{run.folder} has a method called '{name}'. Give another --name.")
    if (name in run.methods or place.exists()) and not force:
        raise UserError(f"'{name}' is imported already. Give another --name, or add --force.")
