"""A digest of the code behind a result, so that editing that code makes a new result."""

import ast
import hashlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from mocobench import PUBLIC_MODULES
from mocobench.project import LIBRARY_FOLDERS, PACKAGE
from mocobench.seeds import digest

DISTRIBUTIONS = {"skimage": "scikit-image", "sklearn": "scikit-learn"}


def code_digest(entries: Iterable[Path]) -> str:
    """Covers the files, all they import from here or beside them, and their libraries' versions.

    It also covers any neighbouring file that one of their strings names, such as a script or
    weights. Comments, docstrings and layout do not count.
    """
    pending, found = list(entries), {}
    while pending:
        if (path := pending.pop()) not in found:
            found[path], used = _inspect(path)
            pending += used
    return digest(sorted(found.values()))


@cache
def _inspect(path: Path) -> tuple[str, list[Path]]:
    """One file's digest, and the files that it uses."""
    if path.suffix.lower() == ".py":
        with suppress(SyntaxError):  # The job that imports it will say what is wrong.
            return _inspect_module(path, ast.parse(path.read_bytes()))
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest(), []


def _inspect_module(path: Path, module: ast.Module) -> tuple[str, list[Path]]:
    used, libraries = [], set()
    for node in ast.walk(module):
        match node:
            case ast.Expr(value=ast.Constant(value=str()) as docstring):
                docstring.value = ""
            case ast.Constant(value=str(text)) if "." in text and len(text) < 200:
                with suppress(OSError):
                    named = (folder / text for folder in (path.parent, path.parent.parent))
                    used += [file.resolve() for file in named if file.is_file()]
            case ast.Import() | ast.ImportFrom():
                for name in _imported(node):
                    files = _module_files(name, path, getattr(node, "level", 0))
                    used += files
                    libraries |= set() if files else {_version(name.partition(".")[0])}
    return digest(ast.dump(module), sorted(libraries)), used


def _imported(node: ast.Import | ast.ImportFrom) -> Iterator[str]:
    """The modules that a statement may load."""
    for alias in node.names:
        if isinstance(node, ast.Import):
            yield from PUBLIC_MODULES.values() if alias.name == "mocobench" else [alias.name]
        elif node.module == "mocobench" and alias.name in PUBLIC_MODULES:
            yield PUBLIC_MODULES[alias.name]
        else:
            yield f"{node.module}.{alias.name}" if node.module else alias.name


def _module_files(name: str, importer: Path, level: int) -> list[Path]:
    """The files that importing `name` runs, if they are ours or lie with the importer."""
    parts = name.split(".")
    if parts[0] == "mocobench":
        root, parts = PACKAGE, parts[1:]
    elif level:
        root = importer.parents[level - 1]
    else:
        root = next(folder for folder in importer.parents if not (folder / "__init__.py").exists())
        # Beside an installed package lie all the libraries, which count by their versions alone.
        if root.name in LIBRARY_FOLDERS and parts[0] != importer.relative_to(root).parts[0]:
            return []
    stems = (root.joinpath(*parts[: depth + 1]) for depth in range(len(parts)))
    files = (file for stem in stems for file in (Path(f"{stem}.py"), stem / "__init__.py"))
    return [file for file in files if file != importer and file.is_file()]


@cache
def _version(module: str) -> str:
    try:
        return f"{module} {version(DISTRIBUTIONS.get(module, module))}"
    except PackageNotFoundError:
        return ""
