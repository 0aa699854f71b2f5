"""Keeps one run at a time in an output folder, and keeps earlier runs' tables."""

import shutil
from datetime import datetime
from pathlib import Path

from filelock import FileLock, Timeout

from mocobench.errors import UserError
from mocobench.files import read_json

# `run.json` comes last, so that a move that is cut short is finished by the next run.
SUMMARIES = (
    *("table1.md", "table1.tex", "table1.csv", "scores.csv", "detector.csv", "comparisons.csv"),
    *("report.html", "figures", "run.json"),
)


class OutputFolder:
    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        if {"{", "}"} & set(str(self.path)):
            raise UserError(f"Snakemake reads the braces in {self.path} as wildcards. Set out=DIR.")
        if self.path.is_file():
            raise UserError(f"{self.path} is a file. Set out to a folder.")
        self.work = self.path / "work"
        self.logs = self.path / "logs"
        # The system drops this lock with the process, so a killed run leaves nothing to clear.
        self._lock = FileLock(self.work / "lock", thread_local=False)

    def try_lock(self) -> bool:
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            return False
        return True

    def identity(self) -> str | None:
        """The identity of the run whose tables lie here."""
        record = self.path / "run.json"
        return read_json(record)["identity"] if record.exists() else None

    def is_complete(self, identity: str) -> bool:
        always = (name for name in SUMMARIES if name not in ("detector.csv", "comparisons.csv"))
        return self.identity() == identity and all((self.path / name).exists() for name in always)

    def sweep(self) -> None:
        """Delete the half-written tables and figures of a run that was killed."""
        for folder in (self.path, self.path / "figures"):
            for scratch in folder.glob(".partial-*"):
                scratch.unlink()

    def set_aside(self) -> Path:
        """Move the tables, figures and report to a dated folder, and return it."""
        made = datetime.fromtimestamp((self.path / "run.json").stat().st_mtime)
        folder = self.path / "previous" / f"{made:%Y-%m-%d_%H-%M-%S}_{self.identity()}"
        folder.mkdir(parents=True, exist_ok=True)
        for name in SUMMARIES:
            if (self.path / name).exists():
                shutil.move(self.path / name, folder / name)
        return folder
