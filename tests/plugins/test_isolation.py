"""Nothing passes from one call of a method to the next."""

import os
import sys

import pytest
import torch

from mocobench.core.store import write_record
from mocobench.plugins.contract import sample_case
from mocobench.plugins.discovery import find_method
from mocobench.plugins.method import Method

# Each keeps a list somewhere, and calls it `seen`.
MEMORIES = {
    "global": ("SEEN = []", "seen = SEEN"),
    "cache": ("import functools\n@functools.cache\ndef kept(): return []", "seen = kept()"),
    "parameter": ("", "seen = default"),
    "helper": ("import _helper", "seen = _helper.SEEN"),
    "late helper": ("", "from _tools.deep import SEEN as seen"),
    "code elsewhere": ("import sys; sys.path.insert(0, 'repository')", "from lab import seen"),
    "library": ("", "seen = torch.nn.kept = getattr(torch.nn, 'kept', [])"),
    "new library": ("", "import colorsys; seen = vars(colorsys).setdefault('kept', [])"),
    "class": ("from mocobench import Scan", "seen = Scan.kept = getattr(Scan, 'kept', [])"),
    "builtins": ("import builtins", "seen = builtins.kept = getattr(builtins, 'kept', [])"),
    "library's list": ("import installed", "seen = installed.SEEN"),
    "library's cache": ("from installed import kept", "seen = kept()"),
}
FILES = {
    "methods/_helper.py": "SEEN = []",
    "methods/_tools/deep.py": "SEEN = []",
    "repository/lab.py": "seen = []",
    "site-packages/installed.py": "import functools\nSEEN = []\nkept = functools.cache(list)",
}
TUNER = """
import torch
def network():
    model = torch.nn.Linear(1, 1)
    model.calls = 0
    return model
def train(model, training):
    model.bias.data.fill_(5)
def correct(scan, model):
    model.calls += 1
    model.bias.data += model.calls
    return model.bias.expand(scan.kspace.shape[1:])
"""


def level(method):
    return float(method.correct(sample_case().scan, 0).image.mean())


@pytest.mark.parametrize("memory", MEMORIES)
def test_a_method_remembers_no_earlier_case(memory, project, monkeypatch):
    for name, source in FILES.items():
        (project.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (project.folder / name).write_text(source)
    monkeypatch.syspath_prepend(project.folder / "site-packages")
    top, line = MEMORIES[memory]
    source = (
        f"import torch\n{top}\ndef correct(scan, default=[]):\n    {line}\n    seen.append(scan)\n"
        "    return torch.full((64, 64), float(len(seen)))"
    )
    method = Method(project.add_method("mine", source), {})
    assert [level(method) for _ in range(3)] == [1, 1, 1]
    sys.modules.pop("installed", None)


def test_fine_tuning_starts_from_the_trained_weights_each_time(project):
    trained, loaded = (Method(project.add_method("mine", TUNER), {}) for _ in range(2))
    write_record(project.folder / "weights.h5", trained.train(None, 0))
    loaded.load(project.folder / "weights.h5")
    assert [level(method) for method in (trained, trained, loaded, loaded)] == [6] * 4


def test_numbers_drawn_on_import_are_the_same_for_every_case(project):
    source = "import torch\nIMAGE = torch.rand(64, 64)\ndef correct(scan): return IMAGE"
    method = Method(project.add_method("mine", source), {})
    assert len({float(method.correct(sample_case().scan, n).image[0, 0]) for n in range(3)}) == 1


def test_the_process_gets_its_settings_back_even_after_a_failure(project):
    source = """
import os, numpy, torch
torch.set_default_dtype(torch.float64)
def correct(scan):
    torch.set_grad_enabled(False)
    torch.set_num_threads(2)
    torch.set_float32_matmul_precision("medium")
    torch.backends.cudnn.benchmark = True
    torch.fft.fft2 = None
    numpy.seterr(all="raise")
    os.environ["KEPT"] = "1"
    os.chdir("methods")
    raise ValueError(torch.ones(1).dtype)
"""
    before = torch.fft.fft2, dict(os.environ), list(sys.path)
    with pytest.raises(ValueError, match="float64"):
        level(Method(project.add_method("mine", source), {}))
    assert (torch.fft.fft2, dict(os.environ), sys.path) == before
    assert (torch.get_default_dtype(), torch.is_grad_enabled()) == (torch.float32, True)
    assert (torch.get_num_threads(), torch.get_float32_matmul_precision()) == (1, "highest")
    assert not torch.backends.cudnn.benchmark
    assert project.folder.samefile(".")


def test_loading_is_off_the_clock(project):
    source = "import time\ntime.sleep(0.3)\ndef correct(scan): return scan.kspace[0]"
    assert Method(project.add_method("mine", source), {}).timed(sample_case().scan, 0)[1] < 0.3


def test_the_librarys_kernels_stay_loaded():
    case, method = sample_case(), Method(find_method("af"), {"steps": 1})
    method.correct(case.scan, 0, case.mask)
    kernels = dict(vars(sys.modules["mocobench.kernels.bicubic"]))
    method.correct(case.scan, 0, case.mask)
    assert vars(sys.modules["mocobench.kernels.bicubic"]) == kernels


def test_scores_do_not_depend_on_the_size_of_a_job(project):
    """The method darkens with every call that it remembers, the warm-up among them."""
    source = (
        "import torch\nCALLS = []\ndef correct(scan, steps=2):\n    CALLS.append(steps)\n"
        "    return scan.image() / len(CALLS)"
    )
    project.add_method("mine", source)
    project.run(methods=["corrupted", "mine"], scoring={"protocol": "masked"})
    errors = project.scores()["mae"].unstack("method")
    assert errors["mine"].tolist() == errors["corrupted"].tolist()
