"""What runs the hash grids on a GPU where Triton cannot launch."""

import pytest
import torch

from mocobench.errors import UserError
from mocobench.inr import backends
from tests.inr.parity import SMALL, lively_parameters

GPU = torch.device("cuda")


@pytest.fixture(autouse=True)
def no_compiler(monkeypatch):
    load = backends._load

    def load_or_fail(name):
        if name == "triton":
            raise RuntimeError("Failed to find C compiler.")
        return load(name)

    monkeypatch.setattr(backends, "_load", load_or_fail)
    backends._triton_fault.cache_clear()
    yield
    backends._triton_fault.cache_clear()


def test_the_default_gives_the_cpus_numbers_and_draws_none():
    parameters, random_state = lively_parameters(SMALL[0]), torch.get_rng_state()
    name, build = backends.choose_backend("auto", GPU)
    assert name == "numba"
    assert torch.get_rng_state().equal(random_state)
    networks = [each(SMALL[0], parameters, 0.01) for each in (build, backends._load("numba"))]
    for network in networks:
        network.update(torch.ones_like(network.forward()))
    assert networks[0].forward().equal(networks[1].forward())


def test_asking_for_triton_names_what_is_missing():
    with pytest.raises(UserError, match=r"Failed to find C compiler\. Install"):
        backends.choose_backend("triton", GPU)
