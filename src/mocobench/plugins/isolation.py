"""Undoing what a plugin did to the process, so that nothing passes from one case to the next.

The plugin's own modules are forgotten. Libraries stay loaded, with their compiled kernels, and get
back what the plugin changed in them. A process per case would lose those kernels, and neither CUDA
nor OpenMP survives a fork.
"""

import builtins
import os
import re
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, chdir, contextmanager, suppress
from functools import cache, partial
from inspect import isclass, isfunction, ismodule
from pathlib import Path
from typing import Any

import numpy as np
import torch

from mocobench.denormals import flushes_denormals
from mocobench.project import PACKAGE, is_installed

MISSING = object()


def _attribute(holder: object, name: str) -> tuple[Callable[[], Any], Callable[[Any], Any]]:
    return partial(getattr, holder, name), partial(setattr, holder, name)


TORCH_SETTINGS: list[tuple[Callable[[], Any], Callable[[Any], Any]]] = [
    (torch.get_default_device, torch.set_default_device),
    (torch.get_default_dtype, torch.set_default_dtype),
    (flushes_denormals, torch.set_flush_denormal),
    (torch.get_num_threads, torch.set_num_threads),
    (torch.is_grad_enabled, torch.set_grad_enabled),
    (torch.is_anomaly_enabled, torch.set_anomaly_enabled),
    (torch.get_deterministic_debug_mode, torch.set_deterministic_debug_mode),
    (torch.get_float32_matmul_precision, torch.set_float32_matmul_precision),
    _attribute(torch.backends.mkldnn, "enabled"),
    *(
        _attribute(torch.backends.cudnn, name)
        for name in ("enabled", "benchmark", "deterministic", "allow_tf32")
    ),
]


@contextmanager
def isolated(home: Path) -> Iterator[None]:
    """`home` is the plugin's file or package. All code that is not installed counts as its own."""

    @cache
    def is_own(file: str) -> bool:
        path = Path(file)
        if not path.is_absolute() or path.is_relative_to(PACKAGE):
            return False
        return path.is_relative_to(home) or not is_installed(path)

    with ExitStack() as undo:
        for context in (chdir(Path.cwd()), warnings.catch_warnings(), np.errstate(**np.geterr())):
            undo.enter_context(context)
        for read, write in reversed(TORCH_SETTINGS):
            undo.callback(_reset, read, write, read())
        undo.callback(_refill, os.environ, dict(os.environ))
        undo.callback(_refill, sys.path, list(sys.path))
        undo.callback(_forget_modules, set(sys.modules), is_own)
        undo.callback(setattr, builtins, "__import__", builtins.__import__)
        builtins.__import__ = ImportWatcher(undo, is_own)
        yield


class ImportWatcher:
    """Stands in for `__import__`, and arranges to put back what the plugin can reach through one.

    It follows only names that the importing file mentions. So what a library sets up for itself
    on first use, such as CUDA, is left alone.
    """

    def __init__(self, undo: ExitStack, is_own: Callable[[str], bool]) -> None:
        self._import = builtins.__import__
        self._undo = undo
        self._is_own = is_own
        self._words = cache(lambda file: set(re.findall(r"\w+", Path(file).read_text("latin-1"))))
        self._watched: dict[tuple[int, str], object] = {}

    def __call__(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        module = self._import(name, globals, locals, fromlist, level)
        file = str((globals or {}).get("__file__"))
        if self._is_own(file) and Path(file).is_file():
            members = [getattr(module, member, None) for member in fromlist or ()]
            for imported in (module, sys.modules.get(name), *members):
                self._watch(imported, file)
        return module

    def _watch(self, holder: Any, file: str) -> None:
        if (id(holder), file) in self._watched or holder is sys.modules:
            return
        self._watched[id(holder), file] = holder
        if type(holder) in (dict, list, set):
            self._undo.callback(_refill, holder, holder.copy())
        elif ismodule(holder) or isclass(holder) or isfunction(holder):
            names = self._words(file)
            before = {name: vars(holder)[name] for name in names & vars(holder).keys()}
            self._undo.callback(self._restore, holder, names, before)
            for member in before.values():
                self._watch(member, file)
        elif hasattr(type(holder), "cache_clear"):
            self._undo.callback(holder.cache_clear)

    def _restore(self, holder: Any, names: set[str], before: dict[str, Any]) -> None:
        for name in (names & vars(holder).keys()) - before.keys():
            if not self._is_library_code(vars(holder)[name]):  # Libraries load parts on demand.
                delattr(holder, name)
        for name, value in before.items():
            if vars(holder).get(name, MISSING) is not value:
                setattr(holder, name, value)

    def _is_library_code(self, value: Any) -> bool:
        if isclass(value) or isfunction(value):
            value = sys.modules.get(value.__module__)
        return ismodule(value) and not self._is_own(_location(value))


def _reset(read: Callable[[], Any], write: Callable[[Any], Any], value: Any) -> None:
    """Only if it changed, since some settings are slow to write."""
    with suppress(RuntimeError):  # torch will not read a precision that was set in two ways.
        if read() == value:
            return
    write(value)


def _refill(container: Any, content: Any) -> None:
    if isinstance(container, list):
        container[:] = content
        return
    for key in set(container).difference(content):
        container.remove(key) if isinstance(container, set) else container.pop(key)
    container.update(content)


def _forget_modules(earlier: set[str], is_own: Callable[[str], bool]) -> None:
    for name in [
        name for name in sys.modules.keys() - earlier if is_own(_location(sys.modules[name]))
    ]:
        del sys.modules[name]


def _location(module: object) -> str:
    """Its file, or the folder of a package that has none."""
    facts = getattr(module, "__dict__", {})
    return str(facts.get("__file__") or next(iter(facts.get("__path__") or ()), ""))
