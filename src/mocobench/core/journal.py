"""Slow answers about files, kept so that neither a later job nor a killed one seeks them twice."""

import hashlib
import json
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from mocobench.seeds import digest

# A file can change twice within one tick of a file system's clock.
SETTLING_SECONDS = 2


class Journal:
    def __init__(self) -> None:
        self._answers: dict[str, Any] = {}
        self._file: Path | None = None

    def open(self, file: Path, read_only: bool = False) -> None:
        """Take the answers in `file`, and from now on add to it."""
        self._file = None if read_only else file
        for line in file.read_bytes().splitlines() if file.exists() else ():
            with suppress(ValueError):  # A kill can cut a line short.
                self._answers.update(json.loads(line))

    def recall(self, question: object, answer: Callable[[], Any]) -> Any:
        """`question` must hold all that the answer depends on. Both are JSON-like."""
        if (key := digest(question, digits=24)) not in self._answers:
            self._answers[key] = answer()
            if self._file:
                with suppress(OSError), self._file.open("a") as file:
                    file.write(f"\n{json.dumps({key: self._answers[key]})}")
        return self._answers[key]

    def about(self, path: Path, answer: Callable[[Path], Any]) -> Any:
        """`answer(path)`, sought again whenever the file may have changed."""
        stat = path.stat()
        if time.time() - stat.st_ctime < SETTLING_SECONDS:
            return answer(path)
        state = (stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
        return self.recall((answer.__name__, state), lambda: answer(path))


JOURNAL = Journal()


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
