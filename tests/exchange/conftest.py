import shutil

import pytest

from mocobench.cli import main


@pytest.fixture
def out(smoke, project):
    """A copy of the `smoke` run, in the user's folder."""
    return shutil.copytree(smoke, project.out)


@pytest.fixture
def exported(out, project):
    main(["export", "out", "-o", "cases"])
    return project.folder / "cases"
