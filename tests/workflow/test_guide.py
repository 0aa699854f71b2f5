"""Follows `docs/adding-a-method.md` word for word."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from mocobench.core.files import read_json
from mocobench.project import PROJECT


def follow(guide, folder):
    """Save each block that starts with a file's name, and run each block of commands."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    for language, block in re.findall(r"```(\w+)\n(.*?)```", guide, re.DOTALL):
        if language == "sh":
            run = subprocess.run(
                ["bash", "-ec", block],
                env=os.environ | {"PATH": path},
                capture_output=True,
                text=True,
            )
            assert run.returncode == 0, run.stdout + run.stderr
            yield {name: (folder / name).read_text() for name in ("table1.md", "report.html")}
        elif named := re.match(r"# (\S+)\n", block):
            Path(named[1]).parent.mkdir(exist_ok=True)
            Path(named[1]).write_text(block)


def test_each_kind_of_method_and_a_metric_reach_the_table_and_the_report(project):
    out = project.folder / "results" / "smoke"
    starters, study = follow((PROJECT / "docs" / "adding-a-method.md").read_text(), out)
    for name in ("nothing", "damping", "my_net", "my_program"):
        assert re.search(rf"\| heavy +\| {name} +\| +\**\d+\.\d\d ±", starters["table1.md"])
        assert f"<td>{name}</td>" in starters["report.html"]
    assert len(Path("methods/my_net.py").read_text().splitlines()) < 40
    for text in ("Gentle &amp; slow", "each (keep=0.2)", "each (keep=0.4)", "Worst error"):
        assert text in study["report.html"]

    tuned = read_json(out / "run.json")["methods"][-1]
    for outcome in tuned["scenarios"].values():
        means = outcome["validation_means"]
        assert outcome["parameters"] == tuned["candidates"][means.index(max(means))]

    (earlier,) = out.glob("previous/*/scores.csv")
    psnr = pd.read_csv(earlier).pivot(index=["scenario", "case"], columns="method", values="psnr")
    assert psnr["nothing"].tolist() == pytest.approx(psnr["corrupted"].tolist())
    assert (psnr["my_program"] != psnr["corrupted"]).all()
