"""What a method or metric file declares, read from its source without running it."""

import ast
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from mocobench.core.companions import COMPANIONS
from mocobench.errors import UserError, unknown
from mocobench.plugins.discovery import find_method
from mocobench.plugins.motion_model import KINDS
from mocobench.plugins.parameters import Parameter

# The arguments that the harness can supply to each function, by name.
METHOD_FUNCTIONS = {
    "correct": ("scan", "mask", "model", "truth", "other_slices"),
    "network": (),
    "train": ("model", "training"),
}
METRIC_FUNCTIONS = {
    "score": (
        *("image", "reference", "region", "blank"),
        *("whole", "whole_reference", "head", "background", "labels", "spacing"),
    )
}
# The parameters that say how long a function runs, the first that it has counting.
STEP_NAMES = {"train": ("train_steps", "steps"), "correct": ("steps",)}
LEARNING = ("pairs", "unpaired", "stills")
OF_THE_MODEL = ("network", "train")
# To pass over one of these, because it is computed, would give a wrong result.
PLAIN = {"DEPENDS_ON", "CONDA", "LEARNS_FROM", "COMPANIONS", "MODEL_OF"}


@dataclass(frozen=True)
class Function:
    required: list[str]
    optional: list[str]
    parameters: dict[str, Parameter]

    @property
    def arguments(self) -> list[str]:
        return self.required + self.optional


@dataclass(frozen=True)
class Declaration:
    path: Path
    summary: str
    constants: dict[str, Any]
    functions: dict[str, Function]
    owner: Declaration | None = None
    """The method whose model it shares, and whose `network` and `train` count as its own."""

    @property
    def title(self) -> str:
        return str(self.constants.get("TITLE", self.path.stem))

    @property
    def higher_is_better(self) -> bool:
        return bool(self.constants.get("HIGHER_IS_BETTER", True))

    @property
    def needs_reference(self) -> bool:
        """Of a metric."""
        arguments = {"reference", "whole_reference"} & set(self.functions["score"].arguments)
        return bool(self.constants.get("NEEDS_REFERENCE", arguments))

    @property
    def needs_kspace(self) -> bool:
        """Whether magnitude images are of no use to the method."""
        return bool(self.constants.get("NEEDS_KSPACE", self.needs("mask")))

    @property
    def is_trained(self) -> bool:
        return "train" in self.functions

    @property
    def trainer(self) -> Declaration:
        return self.owner or self

    @property
    def learns_from(self) -> str:
        return str(self.trainer.constants.get("LEARNS_FROM", "pairs"))

    def companions(self, values: Mapping[str, Any]) -> list[str]:
        """The kinds that it takes. A parameter called `companions` picks among those stated."""
        stated = {*_listed(self.constants.get("COMPANIONS", ()))}
        stated.update(_listed(self.trainer.constants.get("COMPANIONS", ())))
        for key in self.keys_of("companions") if stated else ():
            stated.intersection_update(_listed(values[key]))
        return sorted(stated)

    def for_trainer(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """The part of `values` that shapes the model, under the keys of the file that trains it."""
        return {
            self.trainer.key(function, name): values[self.key(function, name)]
            for function in OF_THE_MODEL
            for name in self.functions[function].parameters
        }

    def from_owner(self, chosen: Mapping[str, Any]) -> dict[str, Any]:
        """What the settings of the owner say of the shared model, under this method's keys."""
        values = self.trainer.resolve(chosen)
        return {
            f"{function}.{name}": values[self.trainer.key(function, name)]
            for function in OF_THE_MODEL
            for name in self.functions[function].parameters
        }

    def device(self, chosen: str) -> str:
        """Where the method runs, in a run that has `chosen`."""
        return "cpu" if self.constants.get("CPU_ONLY") else chosen

    @property
    def motion_model(self) -> list[str] | None:
        """The kinds of motion that the method is made for, if it states them."""
        stated = self.constants.get("MOTION_MODEL")
        return None if stated is None else sorted(map(str, _listed(stated)))

    @property
    def dimensions(self) -> tuple[Any, ...]:
        """Of the scans that the method takes."""
        return _listed(self.constants.get("DIMENSIONS", 2))

    @property
    def depends_on(self) -> list[Path]:
        """The files and folders that it says it uses. Relative ones start beside it."""
        names = _listed(self.constants.get("DEPENDS_ON", ()))
        files = [self.path.parent / Path(name).expanduser() for name in names]
        return [*files, self.conda] if self.conda else files

    @property
    def conda(self) -> Path | None:
        """The file of the conda environment that its jobs need."""
        return (name := self.constants.get("CONDA")) and self.path.parent / name

    @property
    def parameters(self) -> dict[str, Parameter]:
        """By key: the name, or `function.name` where several functions have that name."""
        return {
            self.key(function, name): parameter
            for function, declared in self.functions.items()
            for name, parameter in declared.parameters.items()
        }

    def key(self, function: str, name: str) -> str:
        shared = sum(name in declared.parameters for declared in self.functions.values()) > 1
        return f"{function}.{name}" if shared else name

    def keys_of(self, setting: str) -> list[str]:
        """The keys that a name, with or without its function, may stand for."""
        return [
            self.key(function, name)
            for function, declared in self.functions.items()
            for name in declared.parameters
            if setting in (name, f"{function}.{name}")
        ]

    def steps_key(self, function: str) -> str | None:
        names = (
            name for name in STEP_NAMES[function] if name in self.functions[function].parameters
        )
        return next((self.key(function, name) for name in names), None)

    def needs(self, argument: str) -> bool:
        return argument in self.functions["correct"].arguments

    def resolve(self, chosen: Mapping[str, Any]) -> dict[str, Any]:
        """Every parameter's value: the chosen one, checked and converted, or else the default."""
        values = {key: parameter.default for key, parameter in self.parameters.items()}
        for name, value in chosen.items():
            if not (keys := self.keys_of(name)):
                raise unknown(f"parameter of {self.path.stem}", name, values)
            if len(keys) > 1:
                raise UserError(
                    f"{self.path.stem}: more than one function has '{name}'. Set "
                    f"{' or '.join(keys)}."
                )
            try:
                values[keys[0]] = self.parameters[keys[0]].convert(value)
            except ValidationError as error:
                problem = error.errors()[0]["msg"]
                raise UserError(f"{self.path.stem}: {name} is {value!r}. {problem}.") from None
        return values


def _listed(stated: Any) -> tuple[Any, ...]:
    return tuple(stated) if isinstance(stated, tuple | list | set) else (stated,)


def read_method(path: Path) -> Declaration:
    method = _read(path, METHOD_FUNCTIONS, "def correct(scan)")
    if "MODEL_OF" in method.constants:
        method = _with_shared_model(method)
    parts = {"network" in method.functions, method.is_trained, method.needs("model")}
    if len(parts) > 1:
        raise UserError(
            f"{path}: a trained method needs all of network(), train(model, training) and "
            "correct(scan, model)."
        )
    for kind in set(method.motion_model or ()) - KINDS.keys():
        raise unknown(f"kind of motion in the MOTION_MODEL of {path}:", kind, KINDS)
    if not method.dimensions or any(count not in (2, 3) for count in method.dimensions):
        raise UserError(f"{path}: set DIMENSIONS to 2, 3 or (2, 3).")
    if method.learns_from not in LEARNING:
        raise unknown(f"LEARNS_FROM in {method.trainer.path}:", method.learns_from, LEARNING)
    for kind in {*map(str, _listed(method.constants.get("COMPANIONS", ())))} - COMPANIONS.keys():
        raise unknown(f"kind in the COMPANIONS of {path}:", kind, COMPANIONS)
    return method


def _with_shared_model(method: Declaration) -> Declaration:
    name = str(method.constants["MODEL_OF"])
    if method.functions.keys() & OF_THE_MODEL or "LEARNS_FROM" in method.constants:
        raise UserError(
            f"{method.path} takes the model of {name}. Remove its own network(), train() and "
            "LEARNS_FROM, or else MODEL_OF."
        )
    beside = method.path.parent / f"{name}.py"
    try:
        path = beside if beside.is_file() else find_method(name)
    except UserError as error:
        raise UserError(f"{method.path}, MODEL_OF: {error}") from None
    owner = _read(path, METHOD_FUNCTIONS, "def correct(scan)")
    if not owner.functions.keys() >= {*OF_THE_MODEL}:
        raise UserError(f"{method.path}: {name} trains no model. Name one that does as MODEL_OF.")
    shared = {function: owner.functions[function] for function in OF_THE_MODEL}
    return replace(method, functions=shared | method.functions, owner=owner)


def read_metric(path: Path) -> Declaration:
    return _read(path, METRIC_FUNCTIONS, "def score(image, reference)")


def _read(path: Path, supplied: Mapping[str, tuple[str, ...]], example: str) -> Declaration:
    try:
        module = ast.parse(path.read_bytes(), path)
    except SyntaxError as error:
        raise UserError(f"{path}, line {error.lineno}: {error.msg}. Mend the file.") from None
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}. Restore or reinstall it.") from None
    functions, constants, assigned = {}, {}, set()
    for node in module.body:
        match node:
            case ast.FunctionDef(name=name) if name in supplied:
                functions[name] = _read_function(path, node, supplied[name])
            case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
                assigned.add(name)
                with suppress(ValueError, TypeError):  # Only plain values can be read unrun.
                    constants[name] = ast.literal_eval(node.value or "None")
    if next(iter(supplied)) not in functions:
        raise UserError(
            f"{path} needs a function such as '{example}'. If the file is a helper, start its "
            "name with an underscore."
        )
    if unread := PLAIN & assigned - constants.keys():
        raise UserError(f"{path}: give {min(unread)} as plain text. Paths count from its folder.")
    summary = (ast.get_docstring(module) or "").partition("\n")[0]
    return Declaration(path, summary, constants, functions)


def _read_function(path: Path, node: ast.FunctionDef, supplied: tuple[str, ...]) -> Function:
    signature = node.args
    defaults = [None] * (len(signature.args) - len(signature.defaults)) + signature.defaults
    function = Function([], [], {})
    for argument, default in zip(
        signature.args + signature.kwonlyargs, defaults + signature.kw_defaults, strict=True
    ):
        if argument.arg in supplied:
            (function.optional if default else function.required).append(argument.arg)
            continue
        try:
            value = ast.literal_eval(default or "")
        except ValueError, SyntaxError:
            raise UserError(
                f"{path}: {node.name}() has the argument '{argument.arg}'. Give it a plain "
                f"default, as in '{argument.arg}: int = 3', to make it a parameter. The harness "
                f"supplies only: {', '.join(supplied) or 'nothing'}."
            ) from None
        function.parameters[argument.arg] = Parameter.read(argument.annotation, value)
    return function
