"""Check the data, and split it by subject."""

from contextlib import redirect_stderr
from pathlib import Path
from typing import Any

from tqdm import tqdm

from mocobench.core.files import read_json
from mocobench.data.catalog import Catalog
from mocobench.data.cataloguing import build_catalog, refuse_shared_people
from mocobench.data.inventory import telling_files
from mocobench.data.settings import DataSettings
from mocobench.data.splits import Division
from mocobench.plugins.usage import RECORDER
from mocobench.workflow import console


def run(
    output: Path,
    download: Path | None,
    tested: Path | None,
    dataset: dict[str, Any],
    division: dict[str, Any],
    seed: int,
    spare: str,
) -> None:
    """`tested` is the catalog of the test data, if this one is for training alone."""
    settings = DataSettings(**dataset | (read_json(download) if download else {}))
    files = [settings.manifest.resolve()] if settings.manifest else []
    if folder := settings.folder and settings.folder.resolve():
        RECORDER.note("tree", folder)
        files += [folder / name for name in telling_files(folder)]
    with redirect_stderr(console.terminal):  # For the progress bars.
        for file in tqdm(files, "Reading checksums", unit="file", delay=2):
            RECORDER.note("file", file)
        catalog = build_catalog(settings, seed, Path(spare), Division(**division))
    if tested:
        refuse_shared_people(catalog, Catalog.load(tested))
    for note in catalog.notes:
        console.progress(note)
    catalog.save(output)
