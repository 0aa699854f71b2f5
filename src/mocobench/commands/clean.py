"""`mocobench clean`: free the stored work that a run's present tables do not need."""

import re
from collections.abc import Iterator
from pathlib import Path

from tqdm import tqdm

from mocobench.core.facts import Present
from mocobench.errors import UserError
from mocobench.runs.output_folder import RULES, OutputFolder
from mocobench.runs.ownership import read_run_record
from mocobench.runs.shelf import Shelf, remove

# Every name that a run gives holds a digest, which the user's own files there do not.
STORED_NAME = re.compile(r"(.+-[0-9a-f]{12}|[0-9a-f]{12}|[0-9a-f]{24})(\..+)?|\.partial-.+")


def main(outs: list[Path], dry_run: bool) -> None:
    outs = outs or sorted(record.parent for record in Path("results").glob("*/run.json"))
    if not outs:
        raise UserError("There is no finished run in results/. Name an output folder.")
    for out in outs:
        _clean(out, dry_run)


def _clean(out: Path, dry_run: bool) -> None:
    folder = OutputFolder(out)
    if (record := read_run_record(folder.path)) is None:
        raise UserError(
            f"{out} has no tables, so all its work may be needed. Finish the run first."
        )
    folder.lock()
    needed = _needed(folder, record)
    places = [
        parent / name
        for parent in (folder.work, folder.work / "shelf", folder.work / "jobs", folder.logs)
        for name in (*RULES, "facts", "receipts")
    ]
    stored = [
        path for place in places for path in place.glob("*") if STORED_NAME.fullmatch(path.name)
    ]
    spare = [path for path in stored if not needed & {path.name, path.name.partition(".")[0]}]
    kept = _sizes(set(stored) - set(spare))
    freed = sum(size for inode, size in _sizes(set(spare)).items() if inode not in kept)
    for path in () if dry_run else spare:
        remove(path)
    print(f"{'Would free' if dry_run else 'Freed'} {tqdm.format_sizeof(freed, 'B')} in {out}.")


def _needed(folder: OutputFolder, record: dict[str, object]) -> set[str]:
    """The names of the outputs that `run.json` points to, and of all that lies behind them."""
    shelf = Shelf(folder.work, Present())
    names = {Path(path).stem for path in _paths_in(record)} | {f"tables-{record['identity']}"}
    for output in [Path(name) for name in names if shelf.receipt(Path(name)).exists()]:
        names |= {entry.name for entry in shelf.entries_behind(output)} | shelf.facts_behind(output)
    return names


def _paths_in(value: object) -> Iterator[str]:
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _paths_in(part)
    elif isinstance(value, str) and value.startswith("work/"):
        yield value


def _sizes(paths: set[Path]) -> dict[int, int]:
    """By inode, since most files have two names."""
    stats = (file.lstat() for path in paths for file in (path, *path.rglob("*")))
    return {stat.st_ino: stat.st_size for stat in stats}
