"""Writing that survives a crash, and versioned JSON."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

from mocobench.errors import UserError

FORMAT_VERSION = 2


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Give a scratch path that becomes `path` only once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".partial-{uuid4().hex[:8]}-{path.name}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Give a scratch folder whose content moves to `path` only once it is whole."""
    if path.exists() and not (path.is_dir() and not any(path.iterdir())):
        raise UserError(f"{path} exists, and is not an empty folder. Name another.")
    is_new, scratch = not path.exists(), path / f".partial-{uuid4().hex[:8]}"
    try:
        scratch.mkdir(parents=True)
        yield scratch
        for part in list(scratch.iterdir()):
            part.rename(path / part.name)
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror}. Name another place.") from None
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        if is_new:
            with suppress(OSError):  # It stays if anything is in it.
                path.rmdir()


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def failure_path(path: Path) -> Path:
    """Where the reason is kept when `path` could not be made."""
    return Path(f"{path}.failed")


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn any failure to read a stored file into an error that names it."""
    try:
        yield
    except FileNotFoundError:
        raise UserError(f"{path} is missing. Run the benchmark to make it.") from None
    except (OSError, KeyError, ValueError, TypeError, RuntimeError) as error:
        raise UserError(f"{path} is damaged ({error}). Delete it and run again.") from None


def check_version(path: Path, version: int) -> None:
    if version > FORMAT_VERSION:
        raise UserError(
            f"{path} has format version {version}, but this mocobench reads up to "
            f"{FORMAT_VERSION}. Upgrade mocobench."
        )


def write_json(path: Path, content: dict[str, Any]) -> None:
    stamped = {"format_version": FORMAT_VERSION, **content}
    write_text(path, json.dumps(stamped, indent=1, ensure_ascii=False, default=str) + "\n")


def read_json(path: Path) -> dict[str, Any]:
    with reading(path):
        content = dict(json.loads(path.read_bytes()))
        check_version(path, content.pop("format_version"))
        return content


def files_in(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Every file that is not hidden. Links are followed, but not round a loop."""
    real = folder.resolve()
    if real in above:
        return
    with os.scandir(folder) as entries:
        for entry in entries:
            if is_hidden(entry.name):
                continue
            if entry.is_dir():
                yield from files_in(Path(entry), (*above, real))
            else:
                yield Path(entry)


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name in ("__MACOSX", "__pycache__")
