"""Follows `docs/library.md` word for word."""

import os
import re
import subprocess
import sys
from pathlib import Path

from mocobench.project import PROJECT


def test_every_example_runs(smoke, project):
    Path("results").mkdir()
    Path("results/smoke").symlink_to(smoke)
    manual = (PROJECT / "docs" / "library.md").read_text(encoding="utf-8")
    names = {}
    for block in re.findall(r"```python\n(.*?)```", manual, re.DOTALL):
        exec(block, names)
    assert names["after"]["psnr"] > names["before"]["psnr"] + 5

    (command,) = re.findall(r"```sh\n(.*?)```", manual, re.DOTALL)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    output = subprocess.check_output(
        ["bash", "-ec", command], env=os.environ | {"PATH": path}, input="continue\n", text=True
    )
    assert re.search(r"af\.py\(\d+\)correct\(\)", output)
    assert output.endswith("It finished, and gave the stored result.\n")
