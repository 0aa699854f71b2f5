"""What settings plan. An output's name holds its settings, so new names are the work to do."""

import subprocess
import sys
from collections import Counter

import pytest

from mocobench.config import PRESETS, load_settings
from mocobench.errors import UserError
from mocobench.plugins.discovery import BUILT_IN
from mocobench.project import PROJECT
from tests.pair_files import write_pairs
from tests.project import MOCOBENCH, plan_of
from tests.scan_files import heads, write_nifti

PLAIN = "def correct(scan, *, gain=1.0):\n    return gain * scan.image()\n"
RUN = {"methods": ["corrupted", "unet", "af", "mine"], "mask": "detector"}
REPORT = ("report", "tables")


@pytest.fixture
def rerun(project):
    """Plans once, and gives a function that says which (rule, subject) a new plan adds."""
    project.add_method("mine", PLAIN)

    before = project.planned(**RUN)
    return lambda **settings: {
        (job.rule, job.title.split()[0])
        for path, job in project.planned(**RUN | settings).items()
        if path not in before
    }


def only(*methods):
    return {("correct", method) for method in methods} | {("score", "light"), REPORT}


def test_nothing_changed_or_only_the_resources(rerun):
    assert rerun() == rerun(resources={"job_seconds": 1}) == set()


def test_adding_a_method(rerun, project):
    project.add_method("other", "def correct(scan): return scan.image().abs()")
    assert rerun(methods=[*RUN["methods"], "other"]) == only("other")


def test_changing_parameters(rerun):
    assert rerun(parameters={"mine": {"gain": 2}}) == only("mine")
    assert rerun(parameters={"unet": {"channels": 2}}) == only("unet") | {("train", "unet")}
    assert rerun(parameters={"detector": {"threshold": 0.2}}) == only("detector", "af")


def test_changing_a_metric_or_the_protocol_only_rescores(rerun, project):
    assert {rule for rule, _ in rerun(scoring={"protocol": "masked"})} == {"score", "report"}
    assert {rule for rule, _ in rerun(extra_metrics=["psnr"])} == {"score", "report"}


def test_a_broken_file_blocks_only_runs_that_ask_for_it(project):
    project.add_method("broken", "def correct(")
    assert project.planned()
    with pytest.raises(UserError, match=r"broken\.py, line 1"):
        project.planned(methods="broken")


def test_a_run_takes_the_users_methods_and_metrics_unless_told_otherwise(project):
    project.add_method("mine", PLAIN)
    project.add_method("sharpness", "def score(image): ...", kind="metrics")
    assert load_settings({}).methods[-2:] == ["known_motion", "mine"]
    assert load_settings({}).metrics[-1] == "sharpness"
    assert load_settings({"methods": "af, unet"}).methods == ["af", "unet"]


def test_a_built_in_file_joins_only_a_preset_that_names_it(project, monkeypatch):
    usual = load_settings({}).methods
    project.add_method("dr2", (PROJECT / "methods/dr2.py").read_text("utf-8"))
    project.add_method("pix2pix", PLAIN)
    assert load_settings({}).methods == [*usual, "pix2pix"]
    monkeypatch.chdir(PROJECT)
    assert load_settings({}).methods == usual
    assert load_settings({}).metrics == ["vif", "haarpsi", "psnr", "ssim"]
    assert set(load_settings({"preset": "families"}).methods) >= BUILT_IN["methods"]


def test_networks_train_on_training_slices_and_sweeps_choose_on_validation_ones(project):
    sweep = {"method": "af", "sweep": {"steps": [1, 2]}, "select": "psnr"}
    jobs = plan_of({"preset": "smoke", "variants": {"best": sweep}}).jobs
    splits = {
        (name, jobs[path].split)
        for job in jobs.values()
        if job.rule in ("train", "select")
        for name, paths in job.inputs.items()
        for path in paths
    }
    assert splits == {("examples", "train"), ("held_out", "validation"), ("scores", "validation")}


def test_the_papers_preset_plans_the_whole_protocol(project):
    write_nifti("scans/a.nii", heads())
    made = Counter()
    for job in plan_of({"preset": "paper", "data": "scans"}).jobs.values():
        made[job.rule] += job.count
    # Five methods and the detector, on 50 cases in two scenarios that share their networks.
    assert made == Counter(
        catalog=1, prepare=300, simulate=100, train=2, correct=600, score=100, report=1
    )


def test_gpu_jobs_declare_the_resource(project):
    jobs = plan_of({"device": "cuda"}).jobs.values()
    assert {job.rule for job in jobs if job.gpus} == {"simulate", "train", "correct"}


def test_a_method_for_the_cpu_waits_for_no_gpu(project):
    jobs = plan_of({"device": "cuda", "methods": ["af", "rigid"], "mask": "oracle"}).jobs.values()
    corrections = {job.title: job.gpus for job in jobs if job.rule == "correct"}
    assert (corrections["af light"], corrections["rigid light"]) == (1, None)


@pytest.mark.parametrize(
    "preset", sorted({p.stem for p in PRESETS.glob("*.yaml")} - {"defaults", "paper"})
)
def test_every_preset_plans(preset, project):
    data = {"data": write_pairs(project.folder, 1)} if preset == "real" else {}
    assert len(plan_of({"preset": preset} | data).jobs) > 8


def test_a_dry_run_imports_no_torch(project):
    command = [sys.executable, "-X", "importtime", *MOCOBENCH[1:], "run", "preset=realistic", "-n"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert " mocobench.workflow.plan\n" in imports
    assert " torch\n" not in imports


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"preset": "quik"}, "Did you mean 'quick'.*Valid: ablation"),
        ({"ntest": 3}, "Did you mean 'n_test'.*Valid: .*seed"),
        ({"methods": "ddoin"}, "Did you mean 'ddo_in'.*Valid: af"),
        ({"scenarios": ["Light"]}, "Did you mean 'light'"),
        ({"metrics": "psrn"}, "Did you mean 'psnr'"),
        ({"dataset": {"matrx": 96}}, "under dataset.*Did you mean 'matrix'"),
        ({"motion": {"light": {"rotaton": 1}}}, "under motion.light.*Did you mean 'rotation'"),
        ({"parameters": {"aff": {}}}, "Did you mean 'af'"),
        ({"n_test": 0}, "n_test is 0"),
        ({"dataset": {"matrix": 64}}, "82 or more"),
        ({"preset": "paper"}, "data="),
        ({"data": "nowhere"}, "nowhere"),
    ],
)
def test_a_mistake_is_named_with_the_valid_choices(settings, message, project):
    with pytest.raises(UserError, match=message):
        project.planned(**settings)
