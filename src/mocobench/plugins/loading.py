"""Importing a plugin file afresh, and calling its functions with what they ask for."""

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from functools import partial
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from mocobench.plugins.declaration import Declaration
from mocobench.plugins.isolation import isolated
from mocobench.plugins.usage import RECORDER, existing
from mocobench.seeds import digest

Functions = dict[str, Callable[..., Any]]
"""Each takes, by name, all that is available, and passes on what the plugin asks for."""


@contextmanager
def fresh(plugin: Declaration, values: Mapping[str, Any]) -> Iterator[Functions]:
    """The plugin's functions with their parameters, from a module that lasts for this block."""
    root = next(folder for folder in plugin.path.parents if not (folder / "__init__.py").exists())
    parts = plugin.path.relative_to(root).parts
    named = [plugin.path, *plugin.depends_on, *_paths_in(values)]
    with isolated(root / parts[0]), RECORDER.watching(root / parts[0], named):
        # Last, so that helpers beside the file are found but a method called `json` harms nothing.
        sys.path.append(str(root))
        if len(parts) > 1:
            module = import_module(".".join(parts).removesuffix(".py").removesuffix(".__init__"))
        else:
            module = _run_file(plugin.path)
        own: Functions = {
            name: partial(_call, plugin, module, name, values) for name in plugin.functions
        }
        if plugin.owner is None:
            yield own
            return
        with fresh(plugin.owner, plugin.for_trainer(values)) as shared:
            yield shared | {"correct": own["correct"]}


def _paths_in(value: Any) -> list[Path]:
    """The files and folders that parameters name, at any depth."""
    if isinstance(value, Mapping | list | tuple):
        parts = value.values() if isinstance(value, Mapping) else value
        return [path for part in parts for path in _paths_in(part)]
    return existing(value) if isinstance(value, str) else []


def _run_file(path: Path) -> ModuleType:
    """Under a name that shadows no library."""
    module = ModuleType(f"mocobench_plugin_{digest(path)}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    # Not through importlib, whose bytecode cache can miss an edit made within the same second.
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return module


def _call(
    plugin: Declaration,
    module: ModuleType,
    function: str,
    values: Mapping[str, Any],
    /,
    **available: Any,
) -> Any:
    declared = plugin.functions[function]
    arguments = {name: available[name] for name in declared.arguments if name in available}
    parameters = {name: values[plugin.key(function, name)] for name in declared.parameters}
    return getattr(module, function)(**arguments, **deepcopy(parameters))
