"""Finished work, kept by what it was made from.

Snakemake deletes a job's output before the job runs, and if it fails. So every case is made here,
and outputs are hard links. A job that is killed, or has one new case, then does only what is left.
"""

import shutil
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from mocobench.core.facts import Present
from mocobench.core.files import read_json, write_json
from mocobench.errors import UserError
from mocobench.seeds import digest


class Shelf:
    """An entry is called KEY.VARIANT.FACTS.ENDING, where FACTS names a list of all that it used."""

    def __init__(self, work: Path, present: Present) -> None:
        self.folder, self._present = work / "shelf", present
        self.journal = self.folder / "journal.jsonl"
        self.holds = cache(self._holds)
        self._entries = cache(self._list)

    def find(self, rule: str, key: str) -> list[Path]:
        """The entries under `key` whose facts still hold."""
        return [path for path in self._entries(rule)[key] if self.holds(_facts_of(path))]

    def forget(self, rule: str, key: str, before: float) -> None:
        for path in self._entries(rule)[key].copy():
            if path.stat().st_mtime < before:
                remove(path)
                self._entries(rule)[key].remove(path)

    def keep(self, draft: Path, facts: dict[str, str | None]) -> Path:
        name = digest(facts)
        write_json(self.facts_file(name), {"facts": facts})
        return draft.replace(draft.with_name(draft.name.replace(".draft.", f".{name}.")))

    def facts_file(self, name: str) -> Path:
        return self.folder / "facts" / f"{name}.json"

    def receipt(self, output: Path) -> Path:
        """The file that lists the entries behind a job's output."""
        return self.folder / "receipts" / f"{output.stem}.json"

    def sign(
        self, output: Path, entries: Iterable[Path], is_whole: bool, files: int | None = None
    ) -> None:
        """`output` must go on holding so many `files`, by default those that it has now."""
        names = sorted(f"{path.parent.name}/{path.name}" for path in entries)
        files = _count(output) if files is None else files
        write_json(self.receipt(output), {"entries": names, "whole": is_whole, "files": files})

    def is_current(self, output: Path) -> bool:
        """What Snakemake cannot see: that no case failed or is gone, and nothing used changed."""
        with suppress(UserError):
            receipt = read_json(self.receipt(output))
            is_whole = receipt["whole"] and _count(output) >= receipt["files"]
            return is_whole and all(map(self.holds, self.facts_behind(output)))
        return False

    def entries_behind(self, output: Path) -> list[Path]:
        return [self.folder / name for name in read_json(self.receipt(output))["entries"]]

    def facts_behind(self, output: Path) -> set[str]:
        return set(map(_facts_of, self.entries_behind(output)))

    def would_repeat(self, output: Path, plugin: Path) -> bool:
        """Whether this very plugin made `output`, and all that it used is as it was."""
        fact = f"file {self._present.portable(plugin)}"
        return self.is_current(output) and all(
            fact in read_json(self.facts_file(name))["facts"] for name in self.facts_behind(output)
        )

    def _holds(self, name: str) -> bool:
        with suppress(UserError):
            return self._present.holds(read_json(self.facts_file(name))["facts"])
        return False

    def _list(self, rule: str) -> dict[str, list[Path]]:
        entries = defaultdict(list)
        for path in (self.folder / rule).glob("[!.]*.*.*.*"):
            entries[path.name.partition(".")[0]].append(path)
        return entries


def _facts_of(entry: Path) -> str:
    return entry.name.split(".")[2]


def _count(output: Path) -> int:
    return sum(1 for _ in output.glob("[!.]*")) if output.is_dir() else int(output.exists())


def link(entry: Path, output: Path) -> None:
    try:
        output.hardlink_to(entry)
    except OSError:  # Some file systems have no hard links.
        shutil.copyfile(entry, output)


def remove(path: Path) -> None:
    shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
