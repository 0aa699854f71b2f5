"""Importing a plugin file, and calling its functions with what they ask for."""

import sys
from collections.abc import Mapping
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from mocobench.plugins.declaration import Declaration
from mocobench.seeds import digest


@cache
def load_module(path: Path) -> ModuleType:
    """Import `path`: by its own name inside a package, else so that it shadows no library."""
    root = path.parent
    while (root / "__init__.py").exists():
        root = root.parent
    # Last, so that helpers beside the file are found but a method called `json` harms nothing.
    sys.path.append(str(root))
    if root != path.parent:
        parts = path.relative_to(root).with_suffix("").parts
        return import_module(".".join(parts).removesuffix(".__init__"))
    module = ModuleType(f"mocobench_plugin_{digest(path)}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    # Not through importlib, whose bytecode cache can miss an edit made within the same second.
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return module


def call(plugin: Declaration, function: str, values: Mapping[str, Any], /, **available: Any) -> Any:
    declared = plugin.functions[function]
    arguments = {name: available[name] for name in declared.arguments if name in available}
    parameters = plugin.parameters_for(values, function)
    return getattr(load_module(plugin.path), function)(**arguments, **parameters)
