"""Take another run's network as it is."""

from pathlib import Path

from mocobench.core.store import write_record
from mocobench.data.catalog import Catalog
from mocobench.plugins.usage import RECORDER
from mocobench.runs.borrowing import borrowed_weights
from mocobench.runs.stored import StoredRun


def run(output: Path, method: str, lender: str, row: str, scenario: str, tested: Path) -> None:
    source = StoredRun(lender)
    for path in (source.folder / "run.json", source.model_path(row, scenario)):
        RECORDER.note("file", path)
    record = borrowed_weights(source, row, scenario, Path(method), Catalog.load(tested))
    write_record(output, record)
