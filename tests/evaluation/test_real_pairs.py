import numpy as np
import pytest
import torch
from scipy import ndimage

import mocobench
from mocobench.core.scan import Scan
from mocobench.core.stored_result import StoredResult
from mocobench.data.pairs import PairedSlice
from mocobench.evaluation.scoring import score_result
from mocobench.evaluation.settings import Scoring
from mocobench.physics.fourier import fft
from mocobench.plugins.discovery import find_plugins
from mocobench.tracks.paired import paired_case
from mocobench.tracks.real_pairs import pair_labels
from tests.pair_files import ghosted, head

STILL, MOVING = head(0)[4], ghosted(0)[4]


def scores(image, registration=False):
    labels = pair_labels(PairedSlice(MOVING, STILL, np.ones(STILL.shape, bool), (2, 2)))
    scan = Scan.from_kspace(fft(torch.from_numpy(MOVING))[None], (2, 2))
    case = paired_case(scan, torch.from_numpy(STILL), "", "", labels=labels)
    metrics = {name: find_plugins("metrics")[name] for name in ("mae", "edge_strength", "snr")}
    scoring = Scoring(protocol="percentile", registration=registration)
    return score_result(StoredResult(image), case, metrics, scoring)


def test_percentile_scaling_forgives_gain_offset_and_one_bright_pixel():
    changed = 7 * STILL + 0.5
    changed[48, 48] = 1000
    assert mocobench.score(changed, STILL, metrics="mae", protocol="percentile")["mae"] < 1e-3
    assert mocobench.score(changed, STILL, metrics="mae", protocol="masked")["mae"] > 0.1


def test_methods_that_leave_the_head_in_place_share_one_reference():
    for image in (MOVING, ndimage.gaussian_filter(MOVING, 1.5), STILL, 0 * STILL):
        assert scores(image)["moved_head"] == 0
    assert scores(STILL)["mae"] == 0


@pytest.mark.parametrize(("degrees", "mm"), [(0, 1), (1, 0), (-6, 14)])
def test_the_reference_follows_a_method_that_moves_the_head(degrees, mm):
    image = head(0, (degrees, 0, 0), (0, mm, 0))[4]
    found = scores(image)
    assert found["moved_head"] == 1
    assert found["mae"] < scores(MOVING)["mae"] / 10
    # The result itself is never resampled, whatever the settings.
    assert scores(image, registration=True) == found


def test_metrics_without_a_reference_also_score_the_still_scan():
    found, of_still = scores(MOVING), scores(STILL)
    assert "mae_of_still" not in found
    assert found["snr_of_still"] == of_still["snr"] > found["snr"]
    assert found["edge_strength_of_still"] == of_still["edge_strength"]


def test_edge_strength_of_a_straight_edge_is_its_closed_form():
    def strength(width):
        profile = (1 + np.tanh((np.arange(64) - 32) / width)) / 2
        image, region = np.tile(profile, (66, 1)), {"head": np.ones((66, 64), bool)}
        found = mocobench.score(
            image, image, metrics="edge_strength", protocol="masked", labels=region
        )
        # Prewitt's kernel adds three central differences, on each of 64 edge pixels.
        assert found["edge_strength"] == pytest.approx(3 * np.tanh(1 / width) / 64**0.5, rel=1e-3)
        return found["edge_strength"]

    assert strength(1) > strength(3)
