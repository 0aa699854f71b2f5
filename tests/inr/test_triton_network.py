"""The GPU kernels, checked without a GPU.

Triton chooses between its compiler and its interpreter on import, so the interpreter gets a
process of its own.
"""

import os
import subprocess
import sys

import pytest

triton = pytest.importorskip("triton")

INTERPRETED = """
from mocobench.inr.triton_network import TritonNetwork
from tests.inr.parity import SMALL, compare_with_plain_port

for architecture in SMALL:
    compare_with_plain_port(architecture, TritonNetwork)
"""


def test_interpreted_kernels_match_the_plain_port(pytestconfig):
    run = subprocess.run(
        [sys.executable, "-c", INTERPRETED],
        env=os.environ | {"TRITON_INTERPRET": "1"},
        cwd=pytestconfig.rootpath,
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stderr


@pytest.mark.skipif(triton.knobs.runtime.interpret, reason="needs Triton's compiler")
@pytest.mark.parametrize(("width", "bounded"), [(64, True), (256, False)])
@pytest.mark.parametrize("name", ["forward", "backward"])
def test_kernels_compile_for_an_h100(name, width, bounded):
    from mocobench.inr.kernels import triton_grid
    from mocobench.inr.triton_network import OPTIONS

    kernel = getattr(triton_grid, name)
    constants = {"LEVELS": 16, "WIDTH": width, "BOUNDED": bounded}
    signature = (
        dict.fromkeys(kernel.arg_names, "*fp32")
        | dict.fromkeys(["levels", "terms"], "*i32")
        | dict.fromkeys(["planes", "rows", "columns"], "i32")
        | dict.fromkeys(constants, "constexpr")
    )
    source = triton.compiler.ASTSource(kernel, signature, constants)
    compiled = triton.compile(source, triton.backends.compiler.GPUTarget("cuda", 90, 32), OPTIONS)
    assert compiled.asm["cubin"].startswith(b"\x7fELF")
