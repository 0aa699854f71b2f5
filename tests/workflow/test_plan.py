"""What a change reruns. A file's name holds all it depends on, so new names are the work to do."""

import shutil
import subprocess
import sys
from collections import Counter

import pytest

from mocobench.config import PRESETS, load_settings
from mocobench.errors import UserError
from mocobench.project import PACKAGE
from mocobench.workflow import planner, sources
from mocobench.workflow.plan import make_plan
from tests.scan_files import heads, write_nifti

PLAIN = "def correct(scan, *, gain=1.0):\n    return gain * scan.image()\n"
RUN = {"methods": ["corrupted", "unet", "af", "mine"], "mask": "detector"}
REPORT = ("report", "tables")


@pytest.fixture
def rerun(project):
    """Plans once, and gives a function that says which (rule, subject) a new plan adds."""
    project.add_method("mine", PLAIN)

    def plan(**settings):
        for cached in (sources._inspect, planner._cached_digest):
            cached.cache_clear()
        return project.planned(**RUN | settings)

    before = plan()
    return lambda **settings: {
        (rule, title.split()[0])
        for path, (rule, title) in plan(**settings).items()
        if path not in before
    }


def only(*methods):
    return {(rule, method) for rule in ("correct", "score") for method in methods} | {REPORT}


def test_nothing_changed_or_only_the_resources(rerun):
    assert rerun() == rerun(resources={"job_seconds": 1}) == set()


def test_adding_a_method(rerun, project):
    project.add_method("other", "def correct(scan): return scan.image().abs()")
    assert rerun(methods=[*RUN["methods"], "other"]) == only("other")


def test_editing_a_method_but_not_its_comments(rerun, project):
    project.add_method("mine", f"# A thought.\n{PLAIN}")
    assert rerun() == set()
    project.add_method("mine", PLAIN.replace("gain *", "2 * gain *"))
    assert rerun() == only("mine")


def test_changing_parameters(rerun):
    assert rerun(parameters={"mine": {"gain": 2}}) == only("mine")
    assert rerun(parameters={"unet": {"channels": 2}}) == only("unet") | {("train", "unet")}
    assert rerun(parameters={"detector": {"threshold": 0.2}}) == only("detector", "af")


def test_changing_a_metric_or_the_protocol_only_rescores(rerun, project):
    assert {rule for rule, _ in rerun(scoring={"protocol": "masked"})} == {"score", "report"}
    project.add_method("mae", "def score(image): return 1", kind="metrics")
    assert {rule for rule, _ in rerun()} == {"score", "report"}


def test_more_cases_keep_the_earlier_ones(project):
    few, more = (project.planned(n_test=count) for count in (2, 3))
    assert [few[path] for path in few.keys() - more.keys()] == [("report", "tables and report")]


def test_a_helper_or_a_script_beside_a_method_counts_as_its_code(project):
    method = project.add_method("mine", "import _help\nPROGRAM = 'run.m'")
    digests = set()
    for helper, script in [("a = 1", "1"), ("a = 2", "1"), ("a = 2", "2")]:
        project.add_method("_help", helper)
        method.with_name("run.m").write_text(script)
        sources._inspect.cache_clear()
        digests.add(sources.code_digest([method]))
    assert len(digests) == 3


def test_an_installed_method_counts_its_own_package_but_reads_no_library(tmp_path):
    site = tmp_path / "site-packages"
    for package in ("lab", "library"):
        (site / package).mkdir(parents=True)
        (site / package / "__init__.py").touch()
    (site / "lab" / "method.py").write_text("import lab, library")
    assert sources._inspect(site / "lab" / "method.py")[1] == [site / "lab" / "__init__.py"]


@pytest.mark.parametrize(
    ("module", "expected"),
    [("kernels/bicubic.py", only("af")), ("reporting/latex.py", {REPORT}), ("cli.py", set())],
)
def test_editing_the_library_reruns_what_uses_it(module, expected, tmp_path, monkeypatch, request):
    copy = shutil.copytree(
        PACKAGE, tmp_path / "mocobench", ignore=shutil.ignore_patterns("__pycache__")
    )
    monkeypatch.setattr(sources, "PACKAGE", copy)
    rerun = request.getfixturevalue("rerun")
    with (copy / module).open("a") as file:
        file.write("edited = True\n")
    assert rerun() == expected


def test_changed_data_leaves_nothing_in_place(project):
    write_nifti("scans/a.nii", heads(0))
    before = project.planned(data="scans")
    write_nifti("scans/a.nii", heads(1))
    assert not before.keys() & project.planned(data="scans").keys()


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


def test_networks_train_on_training_slices_and_sweeps_choose_on_validation_ones(project):
    sweep = {"method": "af", "sweep": {"steps": [1, 2]}, "select": "psnr"}
    plan = make_plan(load_settings({"preset": "smoke", "variants": {"best": sweep}}), project.out)
    for rule, split in {"train": "/train-", "select": "/validation-"}.items():
        jobs = (job for job in plan.jobs.values() if job.batch.rule == rule)
        inputs = [path for job in jobs for task in job.tasks for path in task.inputs]
        assert inputs
        assert all(split in path for path in inputs)


def test_the_papers_preset_plans_the_whole_protocol(project):
    write_nifti("scans/a.nii", heads())
    plan = make_plan(load_settings({"preset": "paper", "data": "scans"}), project.out)
    tasks = Counter(job.batch.rule for job in plan.jobs.values() for _ in job.tasks)
    # Five methods and the detector, on 50 cases in two scenarios that share their networks.
    assert tasks == Counter(
        catalog=1, prepare=250, simulate=100, train=2, correct=600, score=600, report=1
    )


def test_gpu_jobs_declare_the_resource(project):
    plan = make_plan(load_settings({"device": "cuda"}), project.out)
    assert {job.batch.rule for job in plan.jobs.values() if job.gpus} == {
        "simulate",
        "train",
        "correct",
    }


@pytest.mark.parametrize(
    "preset", sorted({p.stem for p in PRESETS.iterdir()} - {"defaults", "paper"})
)
def test_every_preset_plans(preset, project):
    assert len(make_plan(load_settings({"preset": preset}), project.out).jobs) > 8


def test_planning_imports_no_torch(project):
    script = (
        "import sys; from mocobench.workflow.benchmark import Benchmark; import mocobench.cli;"
        "Benchmark({'preset': 'realistic'}, False); print('torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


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
