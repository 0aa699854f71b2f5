"""A user's folder, in which tests run the real commands."""

import subprocess
import sys
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import yaml

from mocobench.config import load_settings
from mocobench.project import PROJECT
from mocobench.workflow.layout import lay_out
from mocobench.workflow.plan import Plan

MOCOBENCH = [sys.executable, "-c", "from mocobench.cli import main; main()"]
# The least that goes through every stage. Scoring with `mae` spares importing piq.
TINY = {
    "preset": "smoke",
    "out": "out",
    "scenarios": ["light"],
    "methods": ["corrupted"],
    "metrics": ["mae"],
    "extra_metrics": [],
    "mask": "oracle",
    "device": "cpu",
}

LEARNER = """
import torch

def network():
    return torch.nn.Linear(1, 1)

def train(model, training):
    {}

def correct(scan, model):
    {}
    return scan.image()
"""


def counting(name):
    """A line for a plugin, which notes each call."""
    return f"with open('calls', 'a') as calls: print({name!r}, file=calls)"


def plan_of(settings):
    plan = Plan(load_settings(settings), settings.get("device", "cpu"))
    plan.report(lay_out(plan))
    return plan


@dataclass
class Project:
    folder: Path

    @property
    def out(self):
        return self.folder / "out"

    def add_method(self, name, source, kind="methods"):
        path = self.folder / kind / f"{name}.py"
        path.parent.mkdir(exist_ok=True)
        path.write_text(source)
        return path

    def add_learner(self, name):
        self.add_method(name, LEARNER.format(counting("train"), counting(name)))

    def calls(self):
        return Counter((self.folder / "calls").read_text().split())

    def command(self, *words):
        return subprocess.check_output([*MOCOBENCH, *words], cwd=self.folder, text=True)

    def start(self, *arguments, cores=2, base=TINY, **settings):
        """Start `mocobench run` on the tiny settings, in a process group of its own."""
        (self.folder / "run.yaml").write_text(yaml.safe_dump(base | settings, sort_keys=False))
        return subprocess.Popen(
            [*MOCOBENCH, "run", "--cores", str(cores), "--configfile=run.yaml", *arguments],
            cwd=self.folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )

    def run(self, *arguments, fails=False, **settings):
        with self.start(*arguments, **settings) as process:
            output = process.communicate()[0]
        assert bool(process.returncode) == fails, output
        assert "Traceback" not in output, output
        return output

    def planned(self, **settings):
        """Each output that a run would make, with its job."""
        return plan_of(TINY | settings).jobs

    def scores(self):
        return pd.read_csv(self.out / "scores.csv", index_col=["scenario", "method", "case"])

    def stored(self, *rules):
        """When each stored file of some stages was written."""
        paths = (path for rule in rules for path in self.out.glob(f"work/shelf/{rule}/[!.]*.h5"))
        return {path: path.stat().st_mtime_ns for path in paths if ".draft." not in path.name}


def wait_for(project, pattern, process):
    while not any(project.out.glob(pattern)):
        assert process.poll() is None, process.communicate()
        time.sleep(0.01)


def snakemake(*settings, options=()):
    """The README's command, in the checkout."""
    command = [sys.executable, "-m", "snakemake", "--cores", "all", *options, "--config", *settings]
    return subprocess.run(command, cwd=PROJECT, capture_output=True, text=True)
