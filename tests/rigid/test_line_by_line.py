"""Heads are moved here by SciPy's splines, which share no code with the method."""

import numpy as np
import pytest
import torch

from benchmarks import measured, robustness
from mocobench import Scan
from mocobench.physics.coils import ring_maps
from mocobench.rigid import Reach, estimate_motion, line_by_line, with_poses
from mocobench.rigid.fit import Fit
from mocobench.rigid.measurement import Measurement
from mocobench.rigid.mending import with_gaps
from tests.helpers import phantom

SIZE = 128


def make_head(coils=1):
    image = phantom(SIZE).image
    maps = ring_maps(coils, (SIZE, SIZE)).numpy() if coils > 1 else None
    return robustness.Head(image / np.abs(image).max(), 1.7, maps)


def shortfall(head, motion, seed, has_mask=False):
    """dB by which the estimate falls short of the true poses."""
    scan, truth = robustness.acquire(head, motion, seed)
    mask = truth.poses.norm(dim=1) > 1 if has_mask else None
    images = with_poses(scan, truth.poses), estimate_motion(scan, mask, Reach()).image
    known, found = (robustness.psnr(x, head, robustness.SCENARIOS[motion]) for x in images)
    return known - found


@pytest.mark.parametrize("coils", [1, 8])
def test_a_head_need_not_return_exactly_to_rest(coils):
    assert shortfall(make_head(coils), "unsettled", 0) < 2


def test_a_mask_of_the_large_moves_does_not_hide_the_small_ones():
    assert shortfall(make_head(), "unsettled", 0, has_mask=True) < 2


def test_a_move_beside_the_centre_of_kspace_is_kept(real_data):
    image, maps = measured.separate(measured.workshop(real_data))
    assert shortfall(robustness.Head(image / np.abs(image).max(), 1.0, maps), "steps", 102) < 2


@pytest.mark.parametrize("seed", [0, 1])
def test_excursions_can_be_long(seed):
    assert shortfall(make_head(), "long", seed) < 2


def test_coil_maps_stay_sound_when_strong_lines_are_turned_far(monkeypatch):
    poses = np.zeros((SIZE, 3))
    poses[SIZE // 2 + 3 : SIZE // 2 + 9] = 10, 0.5, -2
    monkeypatch.setattr(robustness, "excursions", lambda *_: poses)
    scan, truth = robustness.acquire(make_head(8), "long", 0)
    fit = Fit(Measurement.of(scan).strongest(4))
    fit.poses = truth.poses
    fit.improve(20, fit.used)
    assert fit.errors(fit.used).max() < 5


def test_a_still_scan_is_spared_the_search(monkeypatch):
    for name in ("fit_trajectory", "fit_excursions"):
        monkeypatch.delattr(line_by_line, name)
    scan, _ = robustness.acquire(make_head(8), "still", 0)
    assert not estimate_motion(Scan.from_kspace(scan.kspace), None, Reach()).mask.any()


@pytest.mark.parametrize("length", [1, 9, 30])
def test_lines_between_two_misfits_are_suspects_however_many(length):
    lines = torch.arange(256)
    ends = (lines == 150) | (lines == 151 + length)
    assert with_gaps(ends, lines, searched=lines < 0)[150 : 152 + length].all()


def test_a_long_run_is_not_left_out_with_its_mirror_image():
    lines = torch.arange(256)
    suspects = with_gaps((lines - 128).abs() == 100, lines, searched=lines < 0)
    assert suspects[:28].all() != suspects[229:].all()
