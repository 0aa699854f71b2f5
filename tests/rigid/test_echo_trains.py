import numpy as np
import pytest
import torch
from scipy import stats

from mocobench import Scan
from mocobench.rigid import echo_trains
from mocobench.rigid.echo_trains import count_shots, interleaved, period
from mocobench.rigid.measurement import Measurement
from tests.helpers import phantom_case


def test_shots_read_from_the_data_are_right_and_marked_as_inferred(seeded):
    true = phantom_case("still", matrix=128, coils=8, order="interleaved").scan
    scan = Scan.from_kspace(true.kspace * torch.exp(0.5j * torch.randn(8))[true.shots])
    found = interleaved(scan, count_shots([Measurement.of(scan)]))
    assert torch.equal(found.shots, true.shots)
    assert torch.equal(found.echoes, true.echoes)
    assert not found.order_known


def test_shots_that_all_differ_are_found():
    scan = phantom_case("multishot", matrix=128, rotation=10, translation=6).scan
    assert count_shots([Measurement.of(Scan.from_kspace(scan.kspace))]) == 8


def test_the_test_is_an_analysis_of_variance(seeded):
    ranks = echo_trains._ranks(torch.randn(100, 2))
    expected = stats.f_oneway(*(ranks[shot::7] for shot in range(7))).pvalue
    assert echo_trains._surprise(ranks, 7) == pytest.approx(-np.log(expected).sum())


def test_a_pattern_too_faint_for_one_slice_shows_in_several(seeded):
    slices = torch.randn(8, 200, 3) + 0.25 * torch.randn(11, 3)[torch.arange(200) % 11]
    assert [period([signs]) for signs in slices] == [None] * 8
    assert period(slices) == 11
    assert period(torch.randn(8, 200, 3)) is None
