"""Fetch and check the data, and split it by subject."""

from contextlib import redirect_stderr
from pathlib import Path
from typing import Any

from mocobench.data.cataloguing import build_catalog
from mocobench.data.settings import DataSettings
from mocobench.workflow import console


def run(output: Path, dataset: dict[str, Any], seed: int) -> None:
    with redirect_stderr(console.terminal):  # For the progress bars.
        catalog = build_catalog(DataSettings(**dataset), seed, spare=output.parent)
    for note in catalog.notes:
        console.progress(note)
    catalog.save(output)
