"""Every function takes arrays as researchers have them, and names what is wrong with bad ones."""

import random
import subprocess
import sys

import numpy as np
import pytest
import torch

import mocobench
from mocobench import UserError
from mocobench.cli import main
from tests.helpers import phantom, relative_error

FORMS = {
    "uint16": lambda x: x.astype(np.uint16),
    "big-endian": lambda x: x.astype(">i2"),
    "negative strides": lambda x: x[::-1, ::-1].copy()[::-1, ::-1],
    "Fortran order": np.asfortranarray,
    "read-only": lambda x: np.broadcast_to(x, x.shape),
    "complex with no phase": lambda x: x.astype(complex),
    "integer tensor": lambda x: torch.tensor(x).long(),
    "half precision": lambda x: torch.tensor(x).half(),
    "requires_grad": lambda x: torch.tensor(x, requires_grad=True),
    "conjugate view": lambda x: torch.tensor(x + 0j).conj(),
}


@pytest.fixture(scope="module")
def image():
    return np.round(1000 * np.abs(phantom(96).image[:, 5:-6])).astype(float)


@pytest.mark.parametrize("form", FORMS.values(), ids=list(FORMS))
def test_the_form_of_an_array_changes_nothing(form, image):
    case = mocobench.simulate(form(image))
    assert torch.equal(case.scan.kspace, mocobench.simulate(image).scan.kspace)
    moved = case.scan.image().abs().round().numpy().astype(float)
    expected = mocobench.score(moved, image, metrics="nrmse")
    assert mocobench.score(form(moved), form(image), metrics="nrmse") == expected


@pytest.mark.parametrize("scale", [1e-25, 1e-8, 1e20])
def test_the_scale_changes_nothing_else(scale, image):
    plain, scaled = mocobench.simulate(image), mocobench.simulate(scale * image)
    assert relative_error(scaled.scan.kspace.cdouble() / scale, plain.scan.kspace) < 1e-5
    images = [mocobench.correct(case.scan, "corrupted").image for case in (plain, scaled)]
    assert relative_error(images[1].cdouble() / scale, images[0]) < 1e-5
    expected = mocobench.score(images[0], image)
    assert mocobench.score(images[1], scale * image) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ("scan.nii", "is a str. Give a NumPy array"),
        (None, "is a NoneType"),
        (np.full((90, 90), "a"), "is an array of <U1"),
        (np.ones((0, 90)), "is empty"),
        (np.ones((2, 90, 90)), r"shape \(2, 90, 90\)"),
        (np.full((90, 90), np.nan), "NaN"),
        (np.zeros((90, 90), complex), "nothing but zeros"),
        (np.full((90, 90), 1e200j), "beyond single precision"),
    ],
)
@pytest.mark.parametrize("call", ["simulate", "correct", "score"])
def test_a_bad_array_is_named(call, bad, message):
    with pytest.raises(UserError, match=message):
        getattr(mocobench, call)(*[bad] * (2 if call == "score" else 1))


def test_the_callers_settings_neither_matter_nor_change(image, released):
    def corrected():
        case = mocobench.Run(released).case("heavy", "test-0000")
        return mocobench.correct(case.scan, "af", run=released).image

    def draw():
        return random.random(), np.random.random(), torch.rand(1).item()  # noqa: NPY002

    expected, states = corrected(), (random.getstate(), np.random.get_state())  # noqa: NPY002
    torch.manual_seed(5)
    numbers = draw()
    random.setstate(states[0])
    np.random.set_state(states[1])  # noqa: NPY002
    torch.manual_seed(5)
    torch.set_default_dtype(torch.float64)
    try:
        with torch.inference_mode():
            assert torch.equal(corrected(), expected)
        assert torch.get_default_dtype() == torch.float64
    finally:
        torch.set_default_dtype(torch.float32)
    assert draw() == numbers


def test_importing_loads_nothing_heavy_and_a_runs_scores_need_no_torch(released):
    script = (
        "import sys, mocobench\n"
        "assert mocobench.__version__ and not {'torch', 'pandas', 'numpy'} & set(sys.modules)\n"
        "assert len(mocobench.Run(sys.argv[1]).scores) == 3\n"
        "import mocobench.reporting.outputs\n"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script, released], check=True)


def test_the_command_gives_the_version(capsys):
    with pytest.raises(SystemExit):
        main(["--version"])
    assert capsys.readouterr().out == f"mocobench {mocobench.__version__}\n"
