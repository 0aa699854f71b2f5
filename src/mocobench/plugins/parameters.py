"""A function's parameter, and how a setting, which may be text, becomes its value."""

import ast
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal, Optional, Union

import yaml
from pydantic import TypeAdapter, ValidationError

# Settings are stored as JSON, so a path arrives as text.
TYPE_NAMES: dict[str, Any] = (
    {kind.__name__: kind for kind in (bool, int, float, str, list, tuple, dict)}
    | {"Any": Any, "Literal": Literal, "Optional": Optional, "Union": Union, "Path": str}
    | {"List": list, "Sequence": list, "Tuple": tuple, "Dict": dict, "Mapping": dict}
)
NUMBER = "int | float"
WORDS = (
    dict.fromkeys(("true", "True", "TRUE", "yes", "on"), True)
    | dict.fromkeys(("false", "False", "FALSE", "no", "off"), False)
    | dict.fromkeys(("null", "None", "~"))
)
# Stricter than int() and float(), which would take names such as 007 and 2024_01 for numbers.
INTEGER = r"[-+]?(0|[1-9][0-9]*)"
DECIMAL = rf"({INTEGER}(\.[0-9]*)?|[-+]?\.[0-9]+)([eE][-+]?[0-9]+)?|[-+]?inf"


@dataclass(frozen=True)
class Parameter:
    default: Any
    annotation: str

    @classmethod
    def read(cls, annotation: ast.expr | None, default: Any) -> Parameter:
        """Its type is the annotation if that is made of plain types, and else the default's."""
        if annotation:
            names = {node.id for node in ast.walk(annotation) if isinstance(node, ast.Name)}
            if names and names <= TYPE_NAMES.keys():
                return cls(default, ast.unparse(annotation))
        return cls(default, _type_of(default))

    def convert(self, value: Any) -> Any:
        """`value` as this parameter's type. The command line gives every value as text."""
        validate = TypeAdapter(
            eval(self.annotation, {"__builtins__": {}}, TYPE_NAMES)
        ).validate_python
        if value == json.loads(json.dumps(self.default, default=str)):
            with suppress(ValidationError):
                return validate(self.default)
            return self.default
        with suppress(ValidationError):
            converted = validate(interpret(value))
            is_count = self.annotation == NUMBER and float(converted).is_integer()
            return int(converted) if is_count else converted
        return validate(value)


def interpret(value: Any) -> Any:
    """What text stands for, at any depth: a flag, None, a number, a list, a mapping or itself."""
    match value:
        case Mapping():
            return {key: interpret(part) for key, part in value.items()}
        case list():
            return list(map(interpret, value))
        case str() if re.fullmatch(INTEGER, value):
            return int(value)
        case str() if re.fullmatch(DECIMAL, value):
            return float(value)
        case str() if isinstance(parsed := parse_brackets(value), list | dict):
            return interpret(parsed)
        case str():
            return WORDS.get(value, value)
    return value


def parse_brackets(text: str) -> Any:
    """The list or mapping that `text` spells in YAML, with text for its leaves, or else `text`."""
    if text.startswith(("[", "{")):
        with suppress(yaml.YAMLError):
            return yaml.load(text, yaml.BaseLoader)
    return text


def _type_of(default: Any) -> str:
    match default:
        case list([str(), *_]) if all(isinstance(part, str) for part in default):
            return "list[str]"
        case tuple([str(), *_]) if all(isinstance(part, str) for part in default):
            return "tuple[str, ...]"
    kind = type(default).__name__
    # A default of 0 or 1 does not say that 0.5 is wrong.
    return NUMBER if kind == "int" else kind if kind in TYPE_NAMES else "Any"
