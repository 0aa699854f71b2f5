"""Methods that fail, and runs that are killed, run out of space or meet each other."""

import os
import re
import resource
import signal

import pandas as pd

from tests.project import LEARNER, Project, wait_for

PLAIN = "def correct(scan):\n    return scan.image()\n"
FAULTY = {
    "raises": ("def correct(scan): raise ValueError('no luck')", "ValueError: no luck"),
    "hangs": ("import time\ndef correct(scan): time.sleep(1e4)", "past its limit of 20 s"),
    "crashes": ("import os\ndef correct(scan): os.abort()", "process died"),
    "not_finite": ("def correct(scan): return scan.image() / 0", "NaN"),
    "shape": ("def correct(scan): return scan.kspace", "Return shape (96, 96)"),
    "untrained": (LEARNER.format("raise KeyError('no data')", ""), "train: KeyError: 'no data'"),
    "imports": ("import nowhere\n" + PLAIN, "No module named 'nowhere'"),
}
FLAKY = """
import os, pathlib
def correct(scan):
    with open("calls", "a") as calls:
        calls.write("x")
    if pathlib.Path("calls").read_text() == "xx":
        raise OSError("not this time")
    return scan.image()
"""
SLOW_LEARNER = """
import time, torch
import mocobench.plugins.training
mocobench.plugins.training.CHECKPOINT_SECONDS = 0

def network():
    return torch.nn.Conv2d(1, 1, 3, padding=1)

def train(model, training):
    def loss(pairs):
        time.sleep(0.05)
        return (model(pairs[0].scan.image().abs()[None]) - pairs[0].reference.abs()).square().mean()
    training.fit(model, loss, steps=20)

def correct(scan, model):
    time.sleep(0.3)
    return model(scan.image().abs()[None])[0] + torch.rand(96, 96) / 100
"""


def test_failing_methods_cost_no_other_its_work(project):
    for name, (source, _) in FAULTY.items():
        project.add_method(name, source)
    project.add_method(
        "skips", "from mocobench import Skip\ndef correct(scan): raise Skip('not mine')"
    )
    settings = {"n_test": 1, "resources": {"time_limit": 20}}
    output = project.run(methods=[*FAULTY, "skips", "corrupted"], fails=True, **settings)
    table = (project.out / "table1.md").read_text()
    outcomes = project.scores().droplevel(["scenario", "case"])
    for name, (_, reason) in FAULTY.items():
        assert f"{name} failed on 1 case:\n  light test-0000" in output
        assert re.search(rf"log: {re.escape(str(project.out))}/logs/\w+/{name}_", output)
        assert reason in outcomes["reason"][name]
    assert table.count("1 of 1 cases failed") == len(FAULTY)
    assert "1 of 1 cases skipped: not mine" in table
    assert outcomes["mae"].dropna().index.tolist() == ["corrupted"]
    assert str(project.folder) not in table + (project.out / "report.html").read_text()


def test_no_mean_is_taken_over_survivors_and_only_the_failed_case_runs_again(project):
    project.add_method("flaky", FLAKY)
    project.run(methods=["flaky"], n_test=3, fails=True)
    assert "1 of 3 cases failed" in (project.out / "table1.md").read_text()
    assert pd.read_csv(project.out / "table1.csv")["mae_mean"].isna().all()
    project.run(methods=["flaky"], n_test=3)
    assert (project.folder / "calls").read_text() == "xxxx"
    assert project.scores()["mae"].notna().all()


def test_a_run_killed_at_every_stage_ends_as_an_unbroken_one(project, tmp_path):
    """The unbroken run also has other cores, jobs and methods, none of which may matter."""
    other = Project(tmp_path)
    for each in (project, other):
        each.add_method("learner", SLOW_LEARNER)
    settings = {"methods": ["learner"], "n_test": 3}
    finished = {}
    for made in [
        "work/shelf/catalog/*.json",
        "work/shelf/prepare/[!.]*.h5",
        "work/shelf/simulate/[!.]*.h5",
        "work/shelf/train/*.checkpoints/fit*.h5",
        "work/shelf/correct/[!.]*.h5",
        "work/shelf/score/[!.]*.json",
        "work/report/*/figures/*.png",
    ]:
        with project.start(**settings) as process:
            wait_for(project, made, process)
            os.killpg(process.pid, signal.SIGKILL)
        stored = project.stored("prepare", "simulate", "correct")
        assert finished.items() <= stored.items()
        finished = stored
    project.run(**settings)
    assert project.stored("prepare", "simulate", "correct") == finished
    (log,) = project.out.glob("logs/train/*.log")
    assert "resuming after step" in log.read_text()
    assert not list(project.out.glob("figures/.*"))

    other.run(methods=["corrupted", "learner"], n_test=3, cores=1, resources={"job_seconds": 20})
    unbroken = other.scores().query("method == 'learner'")
    assert project.scores()["mae"].tolist() == unbroken["mae"].tolist()


def test_a_full_disk_is_named_and_the_same_command_finishes(project):
    """A limit on a file's size fails writes half way, as a full disk does."""
    with project.start() as process:
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (100_000, 100_000))
        output = process.communicate()[0]
    assert process.returncode
    assert "File too large" in output
    assert "Traceback" not in output
    prepared = project.stored("prepare")
    assert prepared
    assert not project.stored("simulate")
    project.run()
    assert project.stored("prepare") == prepared
    assert project.scores()["status"].tolist() == ["ok", "ok"]


def test_a_second_live_run_is_refused(project):
    project.add_method(
        "waits", "import os, time\nwhile not os.path.exists('go'): time.sleep(0.1)\n" + PLAIN
    )
    with project.start(methods=["waits"]) as first:
        try:
            wait_for(project, "work/catalog/*.json", first)
            assert "Another run is using" in project.run(fails=True)
        finally:
            (project.folder / "go").touch()
        output = first.communicate()[0]
    assert first.returncode == 0, output


def test_a_damaged_case_is_named_and_deleting_it_is_the_remedy(project):
    project.run()
    before = project.scores()["mae"].tolist()
    case = min(project.out.glob("work/simulate/*/*.h5"))
    case.write_bytes(case.read_bytes()[:5000])
    project.add_method("plain", PLAIN)
    assert f"{case.relative_to(project.folder)} is damaged" in project.run(
        methods=["plain"], fails=True
    )
    case.unlink()
    project.run(methods=["plain"])
    assert project.scores()["mae"].tolist() == before
