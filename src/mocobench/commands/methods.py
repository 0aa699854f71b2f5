"""`mocobench methods`: list the methods and their parameters."""

from mocobench.errors import UserError
from mocobench.plugins.declaration import read_method
from mocobench.plugins.discovery import DETECTOR, find_plugins

NEEDS = {"model": "is trained", "mask": "uses the line mask", "truth": "is given the true motion"}


def main() -> None:
    for name, path in (find_plugins("methods") | {"detector": DETECTOR}).items():
        try:
            method = read_method(path)
        except UserError as error:
            print(f"{name}: cannot be used. {error}\n")
            continue
        traits = ", ".join(text for argument, text in NEEDS.items() if method.needs(argument))
        print(f"{name}: {method.summary}{traits and f' ({traits})'}")
        if method.learns_from != "pairs":
            print(f"    (it learns from: {method.learns_from})")
        if method.owner:
            print(f"    (its model is that of {method.owner.path.stem})")
        if method.motion_model is not None:
            print(f"    (its model of motion: {', '.join(method.motion_model) or 'none'})")
        for key, parameter in method.parameters.items():
            print(f"    {key}: {parameter.annotation} = {parameter.default!r}")
        print()
