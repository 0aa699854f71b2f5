import sys
from dataclasses import replace

import pytest
import torch

from mocobench import Skip, run_program
from mocobench.errors import UserError
from mocobench.plugins.method import Method
from mocobench.project import PROJECT
from tests.helpers import phantom_case, volume_scan

BUILT_IN = [*(PROJECT / "methods").glob("*.py"), PROJECT / "src/mocobench/plugins/detector.py"]
PROGRAM = """
import sys, h5py
with h5py.File(sys.argv[1]) as given, h5py.File(sys.argv[2], "w") as out:
    out["reconstruction"] = given["companions/T1"][()] * given["echoes"] + given["order_known"][()]
"""


def method(tmp_path, result, dimensions="(2, 3)"):
    (tmp_path / "mine.py").write_text(
        f"import torch\nfrom mocobench import Result\nDIMENSIONS = {dimensions}\n"
        f"def correct(scan):\n    return Result(scan.image(), {result})\n"
    )
    return Method(tmp_path / "mine.py", {})


@pytest.mark.parametrize("path", BUILT_IN, ids=lambda path: path.stem)
def test_a_built_in_method_takes_a_volume_or_says_that_it_cannot(path):
    scan = volume_scan()
    if path.stem == "corrupted":
        assert torch.equal(Method(path, {}).correct(scan, 0).image, scan.image())
    elif path.stem == "blur":
        assert Method(path, {}).correct(scan, 0).image.std() < scan.image().abs().std()
    else:
        with pytest.raises(Skip, match="not made for 3D"):
            Method(path, {}).correct(scan, 0, scan.measured)


def test_a_method_for_volumes_alone_skips_a_slice(tmp_path):
    with pytest.raises(Skip, match="not made for 2D"):
        method(tmp_path, "", "3").correct(phantom_case().scan, 0)
    with pytest.raises(UserError, match="set DIMENSIONS to"):
        method(tmp_path, "", "'3D'")


def test_a_method_that_needs_the_truth_skips_a_case_without_it():
    with pytest.raises(Skip, match="true motion is unknown"):
        Method(PROJECT / "methods/known_motion.py", {}).correct(phantom_case().scan, 0)


def test_estimates_in_3d_have_the_shape_of_the_grid(tmp_path):
    scan = volume_scan()
    parts = "torch.ones(6, 5, 6), scan.measured, torch.ones(1, 3, 8, 6, 5), 0 * scan.shots"
    result = method(tmp_path, f"{parts}, shots=scan.shots.numpy()").correct(scan, 0)
    assert torch.equal(result.shots, scan.shots)


@pytest.mark.parametrize(
    ("part", "shape"),
    [("poses=torch.ones(6, 5, 3)", "6, 5, 6"), ("shots=torch.ones(6)", "6, 5")],
)
def test_a_wrong_shape_in_3d_is_named(tmp_path, part, shape):
    with pytest.raises(UserError, match=rf"Return shape \({shape}\)"):
        method(tmp_path, part).correct(volume_scan(), 0)


def test_a_program_gets_a_whole_volume_with_its_order_and_companions():
    scan = replace(volume_scan(), companions={"T1": torch.rand(8, 6, 5)})
    image = run_program([sys.executable, "-c", PROGRAM], scan)
    torch.testing.assert_close(image.float(), scan.companions["T1"] * scan.echoes + 1)
