import sys

import pytest
import torch

from benchmarks.plain_port import PlainNetwork, corners
from mocobench.errors import UserError
from mocobench.inr.backends import choose_backend
from mocobench.inr.grid import HashGrid
from mocobench.inr.network import image_architecture, motion_architecture
from mocobench.inr.numba_network import NumbaNetwork
from tests.helpers import relative_error
from tests.inr.parity import SMALL, compare_with_plain_port, lively_parameters

LARGER = [
    image_architecture((70, 45), levels=7, log2_table_size=14),
    motion_architecture((8, 40, 70), levels=6, log2_table_size=15),
    motion_architecture((15, 21, 20), levels=4, log2_table_size=18),
    motion_architecture((40, 6, 7), levels=5, log2_table_size=4),
    motion_architecture((10, 33, 32), levels=16, log2_table_size=11),
    image_architecture((19, 13), levels=15, log2_table_size=17, hash_finest=False),
    motion_architecture((3, 9, 11), levels=15, log2_table_size=17, hash_finest=False),
]


def test_dense_corners_worked_from_the_formula():
    # 15 × (-1, 0.1) + 0.5 = (-14.5, 2): the cell is (-15, 2), and -15 + 2 × 16 = 17.
    indices, weights = corners(torch.tensor([[-1.0, 0.1]]), level=0, log2_table_size=19)
    assert indices[:, 0].tolist() == [17, 33, 18, 34]
    assert weights[:, 0].tolist() == [0.5, 0, 0.5, 0]


def test_hashed_corners_wrap_as_unsigned_integers():
    # 127 × (-1, -0.5, 1) + 0.5 = (-126.5, -63, 127.5)
    indices, _ = corners(torch.tensor([[-1.0, -0.5, 1.0]]), level=3, log2_table_size=19)
    word = 2**32
    expected = (word - 127) ^ ((word - 63) * 2654435761 % word) ^ (127 * 805459861 % word)
    assert indices[0, 0] == expected % 2**19


def test_published_table_sizes():
    assert HashGrid((8, 320, 320), 16, 19).sizes == [16**3, 32**3, 64**3] + 13 * [2**19]
    assert HashGrid((320, 320), 16, 19).hashed == 6 * [False] + 10 * [True]
    released = HashGrid((320, 320), 16, 19, hash_finest=False)
    assert released.hashed == 6 * [False] + 6 * [True] + 4 * [False]


def test_initial_parameters_fill_their_ranges():
    architecture = motion_architecture((2, 32, 32), levels=16, log2_table_size=8)
    parts = architecture.split(architecture.initial_parameters())
    for part, bound in zip(parts, [1e-4, (6 / 96) ** 0.5, (6 / 80) ** 0.5], strict=True):
        assert 0.9 * bound < part.abs().max() <= bound


@pytest.mark.parametrize("architecture", SMALL + LARGER)
def test_numba_matches_the_plain_port(architecture):
    compare_with_plain_port(architecture, NumbaNetwork)


@pytest.mark.gpu
@pytest.mark.parametrize("architecture", SMALL + LARGER)
def test_triton_matches_the_plain_port(architecture):
    compare_with_plain_port(architecture, choose_backend("auto", torch.device("cuda"))[1], "cuda")


@pytest.mark.gpu
@pytest.mark.parametrize("architecture", SMALL[:2])
def test_tinycudann_matches_the_plain_port_to_half_precision(architecture):
    pytest.importorskip("tinycudann")
    parameters = lively_parameters(architecture)
    plain = PlainNetwork(architecture, parameters)
    _, build = choose_backend("tinycudann", torch.device("cuda"))
    network = build(architecture, parameters.cuda(), 0.01)
    expected, slopes = plain(), torch.randn(*architecture.grid.shape, 2) / 100
    assert relative_error(network.forward(), expected) < 0.02
    expected.backward(slopes)
    network.update(slopes.cuda())
    tables = architecture.split(plain.gradient())[0].flatten()
    assert relative_error(network.module.params.grad[-len(tables) :], tables) < 0.05


@pytest.mark.parametrize(
    ("name", "device", "message"),
    [
        ("tinycudann", "cpu", "runs on device=cuda"),
        ("triton", "cpu", "runs on device=cuda"),
        ("numba", "cuda", "runs on device=cpu"),
        ("tinycudann", "cuda", "cannot load.*Install tinycudann"),
        ("nmba", "cpu", "Did you mean 'numba'"),
    ],
)
def test_a_back_end_that_cannot_run_says_why(name, device, message, monkeypatch):
    monkeypatch.setitem(sys.modules, "tinycudann", None)
    monkeypatch.delitem(sys.modules, "mocobench.inr.tinycudann_network", False)
    with pytest.raises(UserError, match=message):
        choose_backend(name, torch.device(device))


@pytest.mark.parametrize(("levels", "size"), [(0, 19), (17, 19), (16, 3), (16, 23)])
def test_sizes_past_the_limits_are_refused(levels, size):
    with pytest.raises(UserError, match="between"):
        HashGrid((32, 32), levels, size)
