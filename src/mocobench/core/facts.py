"""Facts that a result depends on, such as a file's content, and whether they still hold.

A fact's name is a kind and a subject, as in `file {cwd}/methods/mine.py` or `library pillow`.
"""

import ast
import os
import shutil
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from mocobench.core.files import files_in, is_hidden
from mocobench.core.journal import JOURNAL, sha256
from mocobench.project import PACKAGE, PROJECT
from mocobench.seeds import digest


class Present:
    """The facts as they are now. Paths count from folders that may be moved or renamed."""

    def __init__(self, data: Path | None = None) -> None:
        anchors = {"{package}": PACKAGE, "{project}": PROJECT, "{cwd}": Path.cwd()}
        self._anchors = anchors | ({"{data}": data.resolve()} if data else {})
        self._seen: dict[str, str | None] = {}

    def portable(self, path: Path) -> str:
        around = {name: root for name, root in self._anchors.items() if path.is_relative_to(root)}
        if not around:
            return str(path)
        name = max(around, key=lambda name: (len(around[name].parts), name == "{data}"))
        return f"{name}/{path.relative_to(around[name])}"

    def path(self, portable: str) -> Path:
        anchor, _, rest = portable.partition("/")
        return Path(self._anchors.get(anchor, anchor or "/"), rest)

    def value(self, fact: str) -> str | None:
        """None for what is not there."""
        kind, _, subject = fact.partition(" ")
        with suppress(OSError, PackageNotFoundError):
            return (
                OF_NAMES[kind](subject) if kind in OF_NAMES else OF_PATHS[kind](self.path(subject))
            )
        return None

    def holds(self, facts: Mapping[str, str | None]) -> bool:
        """It looks at each fact once, and at none after the first that has changed."""
        for fact, value in facts.items():
            if fact not in self._seen:
                self._seen[fact] = self.value(fact)
            if self._seen[fact] != value:
                return False
        return True


def content(path: Path) -> str:
    """A digest of a file, or of all that a folder holds."""
    if path.is_dir():
        files = sorted(filter(Path.is_file, files_in(path)))
        return digest([(str(file.relative_to(path)), content(file)) for file in files])
    if not path.is_file():
        raise FileNotFoundError(path)
    return JOURNAL.about(path, _code if path.suffix.lower() == ".py" else sha256)[:16]


def _code(path: Path) -> str:
    """Comments, docstrings and layout do not count."""
    try:
        module = ast.parse(path.read_bytes())
    except SyntaxError, ValueError:
        return sha256(path)
    for node in ast.walk(module):
        match node:
            case ast.Expr(value=ast.Constant(value=str()) as docstring):
                docstring.value = ""
    return digest(ast.dump(module))


def _names(folder: Path, paths: Iterable[Path]) -> str:
    return digest(
        sorted(str(path.relative_to(folder)) for path in paths if not is_hidden(path.name))
    )


OF_PATHS: dict[str, Callable[[Path], str]] = {
    "file": content,
    "listing": lambda folder: _names(folder, folder.iterdir()),
    "tree": lambda folder: _names(folder, files_in(folder)),
}
OF_NAMES: dict[str, Callable[[str], str | None]] = {
    "library": version,
    "program": lambda name: (found := shutil.which(name)) and content(Path(found)),
    "variable": os.environ.get,
}
