import os
from pathlib import Path

import pytest
import torch

from tests.project import Project, snakemake

torch.set_num_threads(1)


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("needs a CUDA device")


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def real_data():
    """The folder that holds `open-ms/` and `raw-samples/`."""
    folder = os.environ.get("MOCOBENCH_TEST_DATA")
    if not folder:
        pytest.skip("set MOCOBENCH_TEST_DATA to a folder of real scans (see CONTRIBUTING.md)")
    return Path(folder).resolve()


@pytest.fixture
def project(tmp_path, monkeypatch):
    folder = tmp_path / "my prøject's folder"
    folder.mkdir()
    monkeypatch.chdir(folder)
    return Project(folder)


@pytest.fixture(scope="session")
def released():
    """An output folder that version 0.1.0 wrote, without its report. Tests must not change it."""
    return Path(__file__).with_name("stored") / "1" / "run"


@pytest.fixture(scope="session")
def smoke(tmp_path_factory):
    """The output folder of the `smoke` preset. Tests must not change it."""
    out = tmp_path_factory.mktemp("smoke")
    run = snakemake("preset=smoke", f"out={out}")
    assert run.returncode == 0, run.stderr
    assert (out / "table1.md").read_text() in run.stdout
    return out


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Parallel workers would each make their own smoke run, so one gets all that need it."""
    for item in items:
        if "smoke" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("smoke"))
