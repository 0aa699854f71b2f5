"""Fetch a public data set, and say where it lies."""

from contextlib import redirect_stderr
from pathlib import Path

from mocobench.core.files import write_json
from mocobench.data.downloads import download
from mocobench.plugins.usage import RECORDER
from mocobench.workflow import console


def run(output: Path, source: str) -> None:
    with redirect_stderr(console.terminal):  # For the progress bars.
        folder = download(source)
    RECORDER.note("variable", "MOCOBENCH_DATA")
    RECORDER.note("tree", folder)
    write_json(output, {"folder": folder})
