"""Recording what a job really imports, and what its plugin opens and runs."""

import math
import os
import shlex
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, wraps
from importlib.metadata import Distribution, distributions
from pathlib import Path, PurePath
from threading import local
from types import FrameType
from typing import Any

import h5py

from mocobench.core.facts import Present
from mocobench.project import PACKAGE, PROJECT, is_installed

# These schedule the work, and change no result.
SCHEDULING = (*(PACKAGE / "workflow").glob("*.py"), PACKAGE / "devices.py")
# Taken before a method's conda environment joins it, since that counts by its file.
SEARCH_PATH = list(sys.path)
VOLATILE = ("/proc", "/sys", "/dev", "/etc", "/run")
WRITING = os.O_WRONLY | os.O_RDWR
# A file system's clock lags this far behind the system's.
TICK = 0.01


class Recorder:
    """It records nothing until `install`, which only a job's own process calls."""

    def __init__(self) -> None:
        self.present: Present | None = None
        self._lasting: dict[str, str | None] = {}
        self._facts: dict[tuple[str, Path], str | None] = {}
        self._written: set[Path] = set()
        self._imported: set[str] = set()
        self._home: Path | None = None
        self._first_command = math.inf
        self._thread = local()

    def install(self, present: Present, ignored: Iterable[Path]) -> None:
        self.present, self._ignored = present, [*map(Path, VOLATILE), *map(_absolute, ignored)]
        for module in list(sys.modules.values()):
            self._on_code(getattr(module, "__dict__", {}).get("__file__") or "")
        sys.addaudithook(self._audit)
        # Compiled libraries open files unseen, but a path is spelt out or tested first.
        self._spy(PurePath, "__str__", self._on_mention)
        self._spy(os.path, "exists", self._on_mention)
        self._spy(os.path, "isfile", self._on_mention)
        self._spy(h5py.File, "__init__", self._on_hdf5)

    @contextmanager
    def watching(self, home: Path, named: Iterable[Path]) -> Iterator[None]:
        """While a plugin runs. `home` is its file or package, and `named` what it says it uses."""
        for path in named:
            self.note("file", path)
        earlier, self._home = self._home, home
        try:
            yield
        finally:
            self._home = earlier

    def note(self, kind: str, subject: Path | str) -> None:
        """Depend on a fact as it is now: a path for this case, and a name for all that follow."""
        if self.present and isinstance(subject, str):
            self._lasting[f"{kind} {subject}"] = self.present.value(f"{kind} {subject}")
        elif self.present and (key := (kind, _absolute(subject))) not in self._facts:
            self._facts[key] = self.present.value(self._name(*key))

    def facts(self) -> dict[str, str | None]:
        """All that the work so far depends on, which leaves out what it wrote itself."""
        for top in {name.partition(".")[0] for name in list(sys.modules)} - {"mocobench"}:
            if top not in self._imported:
                self._imported.add(top)
                for library in _libraries().get(top, ()):
                    self.note("library", library.name)
        around = {folder for path in self._written for folder in path.parents}
        return self._lasting | {
            self._name(kind, path): value
            for (kind, path), value in self._facts.items()
            if not (path in around or self._written & {path, *path.parents})
            and (value or not path.exists())
        }

    def start_afresh(self, keep: bool) -> None:
        """Begin another case. With `keep`, all later ones depend on what was used so far."""
        self._lasting = self.facts() if keep else self._lasting
        self._facts, self._written, self._first_command = {}, set(), math.inf

    def _name(self, kind: str, path: Path) -> str:
        assert self.present
        return f"{kind} {self.present.portable(path)}"

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in EVENTS and (self._home or event == "exec"):
            self._handle(EVENTS[event], self, *arguments)

    def _spy(self, holder: Any, name: str, handler: Callable[..., None]) -> None:
        original = getattr(holder, name)

        @wraps(original)
        def spy(*arguments: Any, **options: Any) -> Any:
            if self._home:
                self._handle(handler, *arguments, **options)
            return original(*arguments, **options)

        setattr(holder, name, spy)

    def _handle(self, handler: Callable[..., None], /, *arguments: Any, **options: Any) -> None:
        if getattr(self._thread, "is_busy", False):
            return
        self._thread.is_busy = True
        try:
            with suppress(OSError, TypeError, ValueError):  # It was no path.
                handler(*arguments, **options)
        finally:
            self._thread.is_busy = False

    def _on_code(self, file: str) -> None:
        if not self.present or not self._is_own(file) or (path := Path(file)) in SCHEDULING:
            return
        if path.is_relative_to(PACKAGE):  # It stays loaded for later cases.
            self.note("file", self.present.portable(path))
        elif self._home:
            self.note("file", path)
            search_path = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
            if any(path.is_relative_to(_absolute(folder)) for folder in search_path):
                self.note("variable", "PYTHONPATH")

    def _on_open(self, file: Any, mode: Any, flags: int) -> None:
        if flags & WRITING:
            if self._plugin_called():
                self._written.add(_absolute(file))
        else:
            self._on_mention(file)

    def _on_hdf5(self, _: Any, name: Any, mode: str = "r", *rest: Any, **options: Any) -> None:
        self._on_open(name, mode, 0 if mode == "r" else WRITING)

    def _on_mention(self, file: Any) -> None:
        if self._plugin_called() and not _absolute(file).is_dir():
            self._use("file", _absolute(file))

    def _on_listing(self, folder: Any) -> None:
        if self._plugin_called():
            self._use("listing", _absolute(folder or "."))

    def _on_command(self, command: Any, folder: Any = None) -> None:
        """Its program, and the files among its words. A word may be a shell's whole command."""
        if not self._plugin_called(through=PACKAGE / "plugins" / "external.py"):
            return
        given: Any = [command] if isinstance(command, str | bytes) else command
        words: list[str] = [os.fsdecode(word) for word in given]
        for line in words:
            parts = [line]
            with suppress(ValueError):
                parts += shlex.split(line)
            for part in parts:
                for path in existing(Path(folder or ".", part.rpartition("=")[2])):
                    self._use("file", path)
            if line is words[0] or line.count(" "):
                self._on_program(parts[1] if len(parts) > 1 else line)
        self._first_command = min(self._first_command, time.time() - TICK)

    def _on_program(self, name: str) -> None:
        if "/" not in name and (found := shutil.which(name)):
            # A conda environment is on the path of its own jobs alone.
            in_conda = Path(found).is_relative_to(os.environ.get("CONDA_PREFIX", "-"))
            self.note("program", found if in_conda else name)

    def _use(self, kind: str, path: Path) -> None:
        is_noise = is_installed(path) or "__pycache__" in path.parts
        if is_noise or any(map(path.is_relative_to, self._ignored)):
            return
        is_a_programs_output = path.is_file() and path.stat().st_ctime > self._first_command
        if not is_a_programs_output:
            self.note(kind, path)

    def _is_own(self, file: str) -> bool:
        return _is_own(file, self._home)

    def _plugin_called(self, through: Path | None = None) -> bool:
        """Whether the plugin is at work, and not an import or the harness on its behalf."""
        frame: FrameType | None = sys._getframe()
        while frame:
            file = frame.f_code.co_filename
            if "importlib" in file:
                return False
            if file not in (__file__, str(through)) and self._is_own(file):
                return _is_plugin(file)
            frame = frame.f_back
        return True


EVENTS: dict[str, Callable[..., None]] = {
    "exec": lambda self, code: self._on_code(getattr(code, "co_filename", "")),
    "open": Recorder._on_open,
    "ctypes.dlopen": Recorder._on_mention,
    "os.listdir": Recorder._on_listing,
    "os.scandir": Recorder._on_listing,
    "os.system": Recorder._on_command,
    "subprocess.Popen": lambda self, program, words, folder, _: self._on_command(words, folder),
    "tempfile.mkdtemp": lambda self, folder: self._written.add(_absolute(folder)),
}
RECORDER = Recorder()


def existing(word: str | Path) -> list[Path]:
    """The file or folder that a word names, if any. The folders that hold everything are none."""
    with suppress(OSError, ValueError, RuntimeError):
        path = _absolute(Path(word).expanduser())
        places = (Path.cwd(), Path.home(), Path(tempfile.gettempdir()))
        if path.exists() and not any(place.is_relative_to(path) for place in places):
            return [path]
    return []


def _absolute(path: Any) -> Path:
    """Links are kept, since they may come to lead elsewhere."""
    return Path(os.path.abspath(os.fsdecode(path)))  # noqa: PTH100


@cache
def _is_own(file: str, home: Path | None) -> bool:
    path = Path(file)
    is_home = any(path.is_relative_to(folder) for folder in (PACKAGE, home) if folder)
    return path.is_absolute() and (is_home or not is_installed(path))


@cache
def _is_plugin(file: str) -> bool:
    """A wheel carries the built-in methods inside the package."""
    is_ours = any(map(Path(file).is_relative_to, (PACKAGE, PROJECT / "workflow")))
    return not is_ours or Path(file).parent.parent == PROJECT


@cache
def _libraries() -> dict[str, list[Distribution]]:
    """By top-level module. importlib's own function for this takes a second."""
    found: dict[str, list[Distribution]] = {}
    for library in distributions(path=SEARCH_PATH):
        listing = library.read_text("RECORD") or library.read_text("top_level.txt") or ""
        for top in {line.partition("/")[0].partition(".")[0] for line in listing.splitlines()}:
            found.setdefault(top, []).append(library)
    return found
