"""What a user of Snakemake expects of any workflow."""

import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from mocobench.project import PROJECT
from tests.project import TINY, counting, snakemake

LEARNER = {"methods": ["learner"], "n_test": 1}
PARENT = """
module moco:
    snakefile: {snakefile!r}
    config: {config!r}

use rule * from moco as moco_*

rule count:
    default_target: True
    input: "out/scores.csv"
    output: "lines.txt"
    shell: "wc -l < {{input}} > {{output}}"
"""
IN_CONDA = """
import subprocess
import toolz
CONDA = "_mine.yaml"

def correct(scan):
    return scan.image() * float(subprocess.check_output(["jq", "-n", "1 + 1"]))
"""


def jobs_in(output):
    return {rule: int(count) for rule, count in re.findall(r"^(\w+) +(\d+)$", output, re.MULTILINE)}


def snapshot(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


def test_targets_dry_runs_and_forced_rules(project):
    project.add_learner("learner")
    listing = project.run("--summary", **LEARNER)
    (weights,) = re.findall(r"out/work/train/\S+\.h5", listing)
    project.run(weights, **LEARNER)
    assert project.calls() == {"train": 1}
    project.run("out/table1.md", **LEARNER)
    assert project.calls() == {"train": 1, "learner": 1}

    project.run("-R", "correct", **LEARNER)
    assert project.calls() == {"train": 1, "learner": 2}
    project.run("--forceall", **LEARNER)
    assert project.calls() == {"train": 2, "learner": 3}

    (result,) = project.out.glob("work/correct/*/test-0000.h5")
    result.unlink()
    before = snapshot(project.out)
    later = {"correct": 1, "score": 1, "report": 1, "publish": 1, "all": 1, "total": 5}
    assert jobs_in(project.run("-n", **LEARNER)) == later
    assert jobs_in(project.run("-n", "--forceall", **LEARNER))["prepare"] == 3
    assert jobs_in(project.run("-n", seed=1, **LEARNER))["train"] == 1
    assert snapshot(project.out) == before
    project.run(**LEARNER)
    assert result.exists()

    (project.out / "table1.tex").unlink()
    project.run(**LEARNER)
    assert (project.out / "table1.tex").exists()
    assert project.calls() == {"train": 2, "learner": 3}


def test_the_manual_shows_the_rule_graph():
    sweep = "variants={best: {method: unet, sweep: {channels: [2, 4]}, select: psnr}}"
    graph = snakemake("preset=open-ms", sweep, options=["--rulegraph", "mermaid-js"]).stdout
    names = dict(re.findall(r"(id\d+)\[(\w+)\]", graph))
    edges = {(names[a], names[b]) for a, b in re.findall(r"(id\d+) --> (id\d+)", graph)}
    manual = (PROJECT / "docs" / "workflow.md").read_text()
    assert edges == set(re.findall(r"(\w+) --> (\w+)", manual))


def test_snakemakes_own_report_holds_the_tables(smoke, tmp_path):
    run = snakemake("preset=smoke", f"out={smoke}", options=["--report", tmp_path / "a.zip"])
    assert run.returncode == 0, run.stderr
    with zipfile.ZipFile(tmp_path / "a.zip") as archive:
        (table,) = (name for name in archive.namelist() if name.endswith("table1.md"))
        assert archive.read(table) == (smoke / "table1.md").read_bytes()


def test_it_serves_as_a_module(project):
    project.add_method(
        "mine", f"def correct(scan):\n    {counting('mine')}\n    return scan.image()"
    )
    config = TINY | {"methods": ["mine"]}
    Path("Snakefile").write_text(PARENT.format(snakefile=str(PROJECT / "Snakefile"), config=config))

    def run():
        command = [sys.executable, "-m", "snakemake", "--cores", "2"]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stderr

    run()
    assert Path("lines.txt").read_text() == "3\n"
    assert "Nothing to be done" in run()
    project.add_method(
        "mine", f"def correct(scan):\n    {counting('new')}\n    return scan.image()"
    )
    run()
    assert project.calls() == {"mine": 2, "new": 2}


def test_a_method_runs_in_its_own_conda_environment(project, tmp_path):
    project.add_method("mine", IN_CONDA)
    Path("methods/_mine.yaml").write_text(
        "channels: [conda-forge]\ndependencies: [jq, toolz, python={}.{}]".format(*sys.version_info)
    )
    assert "Add --sdm conda" in project.run(methods=["mine"], fails=True)
    if not shutil.which("conda"):
        pytest.skip("needs conda")
    environments = tmp_path / "conda"  # It cannot have the spaces of the project's folder.
    project.run("--sdm=conda", f"--conda-prefix={environments}", methods=["corrupted", "mine"])
    assert project.scores()["status"].eq("ok").all()
    assert list(environments.glob("*/bin/jq"))
    assert "Nothing to be done" in project.run(methods=["corrupted", "mine"])


def test_a_public_set_is_fetched_where_the_run_was_launched(project, real_data, monkeypatch):
    """Its files are all in the cache, so nothing is asked of the network."""
    shutil.copytree(real_data / "open-ms", project.folder / "cache" / "open-ms" / "scans")
    monkeypatch.setenv("MOCOBENCH_DATA", str(project.folder / "cache"))
    settings = {"dataset": {"source": "open-ms"}}
    output = project.run("--until", "prepare", "--quiet", "host", **settings)
    assert "localrule download" in output
    assert len(list(project.out.glob("work/prepare/*/*.h5"))) == 2
