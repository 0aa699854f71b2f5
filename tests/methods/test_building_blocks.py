import ast
import re
import subprocess
import sys
from dataclasses import replace
from importlib import import_module

import pytest
import torch

from mocobench.plugins.method import Method
from mocobench.project import PROJECT
from tests.helpers import phantom_case, psnr, volume_scan

PAGE = (PROJECT / "docs" / "building-blocks.md").read_text(encoding="utf-8")
BUILT_IN = sorted([*(PROJECT / "methods").glob("*.py"), *(PROJECT / "metrics").glob("*.py")])


def documented():
    """The names in the first column under each module's heading."""
    sections = re.findall(r"^## `([\w.]+)`\n(.*?)(?=^## |\Z)", PAGE, re.M | re.S)
    return {
        module: set(re.findall(r"`(\w+)", " ".join(re.findall(r"^\| (`.*?) \|", text, re.M))))
        for module, text in sections
    }


@pytest.mark.parametrize("path", BUILT_IN, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_built_in_file_imports_only_documented_names(path):
    private = []
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            private += [alias.name for alias in node.names if alias.name.startswith("mocobench")]
        elif isinstance(node, ast.ImportFrom) and (node.module or "").startswith("mocobench"):
            private += {alias.name for alias in node.names} - documented().get(node.module, set())
    assert private == []


@pytest.mark.parametrize("package", ["physics", "rigid", "inr", "networks", "kernels"])
def test_the_page_lists_what_each_package_offers(package):
    module = import_module(f"mocobench.{package}")
    assert documented()[module.__name__] == set(module.__all__) <= set(vars(module))


def test_the_fourier_transform_loads_nothing_slow():
    code = "import sys, mocobench.physics.fourier; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert "torch" in loaded.split()
    assert not {"mocobench.rigid", "mocobench.inr", "numba", "finufft"} & set(loaded.split())


@pytest.fixture
def example(tmp_path):
    (tmp_path / "alternating.py").write_text(re.search(r"```python\n(.*?)```", PAGE, re.S)[1])
    return Method(tmp_path / "alternating.py", {})


def test_the_example_corrects_a_multishot_scan(example):
    case = phantom_case("multishot")
    image = example.correct(case.scan, 0).image
    assert psnr(image, case.reference) > psnr(case.scan.image(), case.reference) + 2


def test_the_example_takes_a_volume(example):
    scan = replace(volume_scan(), spacing=(9.0, 9.0, 9.0))
    result = example.with_steps("correct", 2).correct(scan, 0)
    assert torch.equal(result.poses, result.poses[:1].expand(6, 5, 6))
    assert result.poses.all()
