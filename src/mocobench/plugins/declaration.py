"""What a method or metric file declares, read from its source without running it."""

import ast
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Optional

from pydantic import TypeAdapter, ValidationError

from mocobench.errors import UserError, unknown

# The arguments that the harness can supply to each function, by name.
METHOD_FUNCTIONS = {
    "correct": ("scan", "mask", "model", "truth"),
    "network": (),
    "train": ("model", "training"),
}
METRIC_FUNCTIONS = {"score": ("image", "reference", "region", "whole", "head")}
TYPE_NAMES = {"Literal": Literal, "Optional": Optional} | {
    kind.__name__: kind for kind in (bool, int, float, str, list, tuple)
}


@dataclass(frozen=True)
class Parameter:
    default: Any
    annotation: str

    def convert(self, value: Any) -> Any:
        """`value` as this parameter's type. The command line gives every value as text."""
        kind = eval(self.annotation, {"__builtins__": {}}, TYPE_NAMES)
        return TypeAdapter(kind).validate_python(value)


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

    @property
    def title(self) -> str:
        return str(self.constants.get("TITLE", self.path.stem))

    @property
    def higher_is_better(self) -> bool:
        return bool(self.constants.get("HIGHER_IS_BETTER", True))

    @property
    def is_trained(self) -> bool:
        return "train" in self.functions

    @property
    def parameters(self) -> dict[str, Parameter]:
        return {
            name: parameter
            for function in self.functions.values()
            for name, parameter in function.parameters.items()
        }

    def needs(self, argument: str) -> bool:
        return argument in self.functions["correct"].arguments

    def resolve(self, chosen: Mapping[str, Any]) -> dict[str, Any]:
        """Every parameter's value: the chosen one, checked and converted, or else the default."""
        values = {name: parameter.default for name, parameter in self.parameters.items()}
        for name, value in chosen.items():
            if name not in values:
                raise unknown(f"parameter of {self.path.stem}", name, values)
            try:
                values[name] = self.parameters[name].convert(value)
            except ValidationError as error:
                problem = error.errors()[0]["msg"]
                raise UserError(f"{self.path.stem}: {name} is {value!r}. {problem}.") from None
        return values

    def parameters_for(self, values: Mapping[str, Any], *functions: str) -> dict[str, Any]:
        return {
            name: values[name]
            for function in functions
            for name in self.functions[function].parameters
        }


def read_method(path: Path) -> Declaration:
    method = _read(path, METHOD_FUNCTIONS, "def correct(scan)")
    parts = {"network" in method.functions, method.is_trained, method.needs("model")}
    if len(parts) > 1:
        raise UserError(
            f"{path}: a trained method needs all of network(), train(model, training) and "
            "correct(scan, model)."
        )
    return method


def read_metric(path: Path) -> Declaration:
    return _read(path, METRIC_FUNCTIONS, "def score(image, reference)")


def _read(path: Path, supplied: Mapping[str, tuple[str, ...]], example: str) -> Declaration:
    try:
        module = ast.parse(path.read_bytes(), path)
    except SyntaxError as error:
        raise UserError(f"{path}, line {error.lineno}: {error.msg}. Mend the file.") from None
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}. Restore or reinstall it.") from None
    functions, constants = {}, {}
    for node in module.body:
        match node:
            case ast.FunctionDef(name=name) if name in supplied:
                functions[name] = _read_function(path, node, supplied[name])
            case ast.Assign(targets=[ast.Name(id=name)], value=ast.Constant(value=value)):
                constants[name] = value
    if next(iter(supplied)) not in functions:
        raise UserError(
            f"{path} needs a function such as '{example}'. If the file is a helper, start its "
            "name with an underscore."
        )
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
        except (ValueError, SyntaxError):
            raise UserError(
                f"{path}: {node.name}() has the argument '{argument.arg}'. Give it a plain "
                f"default, as in '{argument.arg}: int = 3', to make it a parameter. The harness "
                f"supplies only: {', '.join(supplied) or 'nothing'}."
            ) from None
        function.parameters[argument.arg] = Parameter(value, _type_of(argument, value))
    return function


def _type_of(argument: ast.arg, default: Any) -> str:
    """The annotation if it is made of plain types, and otherwise the default's type."""
    if argument.annotation:
        names = {node.id for node in ast.walk(argument.annotation) if isinstance(node, ast.Name)}
        if names and names <= TYPE_NAMES.keys():
            return ast.unparse(argument.annotation)
    kind = type(default).__name__
    return kind if kind in TYPE_NAMES else "int | float | str | None"
