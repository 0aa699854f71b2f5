"""Keeps one run at a time in an output folder, and keeps earlier tables and the user's files."""

import shutil
from datetime import datetime
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from mocobench.core.files import read_json
from mocobench.core.journal import sha256
from mocobench.errors import UserError
from mocobench.runs.ownership import RECORD, foreign_outputs, outputs_in, read_run_record, seal

SET_ASIDE = "Settings, data or code changed. The earlier tables are in"
# Each row that was corrected elsewhere has a folder in the first, which holds the second.
IMPORTED, LISTING = "imported", "cases.json"
RULES = (
    *("download", "catalog", "prepare", "pair", "simulate", "train", "borrow", "correct"),
    *("score", "select", "report", "publish"),
)
FOLDERS = (
    *("figures", "previous", "logs", "work", "work/shelf"),
    *(f"{parent}/{rule}" for parent in ("logs", "work") for rule in RULES),
)


class OutputFolder:
    """Names under `work` and `logs` hold a digest, so they clash with none of the user's."""

    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        if {"{", "}"} & set(str(self.path)):
            raise UserError(f"Snakemake reads the braces in {self.path} as wildcards. Set out=DIR.")
        for folder in (*self.path.parents, self.path, *(self.path / name for name in FOLDERS)):
            if (folder.exists() or folder.is_symlink()) and not folder.is_dir():
                raise UserError(
                    f"{folder} is a file, where a run needs a folder. Set out=ANOTHER_FOLDER."
                )
        self.work = self.path / "work"
        self.logs = self.path / "logs"
        # The system drops this lock with the process, so a killed run leaves nothing to clear.
        self._lock = FileLock(self.work / "shelf" / "lock", thread_local=False)

    def lock(self) -> None:
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            raise UserError(
                f"Another run is using {self.path}. Wait for it, or set out=ANOTHER_FOLDER."
            ) from None

    def identity(self) -> str | None:
        """The identity of the run whose tables lie here."""
        return (read_run_record(self.path) or {}).get("identity")

    def summary(self) -> str:
        table = (self.path / "table1.md").read_text("utf-8")
        return f"\n{table}\nReport: {self.path / 'report.html'}"

    def is_complete(self, identity: str) -> bool:
        record = read_run_record(self.path) or {}
        files = (self.path / name for name in record.get("files", ()))
        return record.get("identity") == identity and all(map(Path.exists, files))

    def refuse_clashes(self) -> None:
        if names := foreign_outputs(self.path):
            raise UserError(
                f"A run would replace files in {self.path} that mocobench did not make, or that "
                f"were edited since: {', '.join(names)}. Move or rename them, or set "
                "out=ANOTHER_FOLDER."
            )

    def set_aside(self) -> Path:
        """Move the tables, figures and report to a dated folder, and return it."""
        self.refuse_clashes()
        made = datetime.fromtimestamp((self.path / RECORD).stat().st_mtime)
        dated = f"{self.path}/previous/{made:%Y-%m-%d_%H-%M-%S}_{self.identity()}"
        names = outputs_in(self.path)
        folders = (Path(dated + "+" * number) for number in count())
        folder = next(each for each in folders if not set(names) & set(outputs_in(each)))
        # `run.json` goes last, so that the next run finishes a move that was cut short.
        _move(names, self.path, folder)
        return folder

    def make_way(self, draft: Path) -> Path | None:
        """Set the present tables aside, unless `draft` has the same settings and scores."""
        self.refuse_clashes()
        if (record := read_run_record(self.path)) is None:
            return None
        old = (record["identity"], record.get("files", {}).get("scores.csv"))
        new = (read_json(draft / RECORD)["identity"], sha256(draft / "scores.csv"))
        return None if old == new else self.set_aside()

    def publish(self, draft: Path) -> None:
        """Put a folder of new outputs in place. `run.json` always answers for all that is there."""
        seal(draft)
        self.refuse_clashes()
        for name in outputs_in(self.path):
            (self.path / name).unlink()
        _move(outputs_in(draft)[::-1], draft, self.path)


def _move(names: list[str], source: Path, target: Path) -> None:
    for name in names:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(source / name, target / name)
