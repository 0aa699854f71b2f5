"""`mocobench new-method NAME`: write a working method to start from."""

import re
from pathlib import Path

from mocobench.core.files import write_text
from mocobench.errors import UserError
from mocobench.plugins.discovery import find_plugins

STARTERS = Path(__file__).with_name("starters")


def main(name: str, kind: str) -> None:
    name = name.removesuffix(".py")
    if not re.fullmatch(r"[^\W_][\w-]*", name):
        raise UserError(f"'{name}' will not do as a file name. Use letters, digits, _ and -.")
    files = {Path("methods", f"{name}.py"): f"{kind}.py"}
    if kind == "external":
        files[Path("methods", f"_{name}_program.py")] = "program.py"
    if name in (*find_plugins("methods"), "detector") or any(map(Path.exists, files)):
        raise UserError(f"There already is a method called '{name}'. Choose another name.")
    for path, starter in files.items():
        write_text(path, (STARTERS / starter).read_text(encoding="utf-8").replace("NAME", name))
        print(f"Wrote {path}")
    print(f"Edit it, then: mocobench check {name} && mocobench run")
