import shutil

import pytest

from mocobench.project import PROJECT


@pytest.fixture
def copy(released, project):
    return shutil.copytree(released, project.folder / "run")


@pytest.fixture
def edit(project):
    """Puts an edited copy of a built-in method in the working folder, where it wins."""

    def edit(name, old, new):
        source = (PROJECT / "methods" / f"{name}.py").read_text(encoding="utf-8")
        assert source.count(old) == 1
        return project.add_method(name, source.replace(old, new))

    return edit
