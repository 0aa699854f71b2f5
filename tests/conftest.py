import os
from pathlib import Path

import pytest
import torch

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
