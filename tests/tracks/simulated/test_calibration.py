"""Corrupted scores on real T2 scans, against those from the authors' own simulator."""

import numpy as np
import pytest

from mocobench.data.cataloguing import build_catalog
from mocobench.data.prepare import prepare_slices
from mocobench.data.settings import DataSettings
from mocobench.evaluation.protocols import view_for_scoring
from mocobench.evaluation.scoring import apply_metric
from mocobench.evaluation.settings import Scoring
from mocobench.plugins.discovery import find_plugins
from mocobench.tracks.simulated.simulate import simulate
from tests.helpers import scenario

AUTHORS = {"light": (29.5, 0.882), "heavy": (25.8, 0.767)}


def test_the_simulator_is_as_harsh_as_the_authors(real_data):
    settings = DataSettings(folder=real_data / "open-ms", contrasts=["T2"], split=(0, 0, 1))
    catalog = build_catalog(settings, seed=0)
    stills = list(prepare_slices(catalog, "test", range(catalog.available("test"))))
    metrics = [find_plugins("metrics")[name] for name in ("psnr", "ssim")]
    for name, (psnr, ssim) in AUTHORS.items():
        cases = (simulate(still, scenario(name), seed) for seed, still in stills)
        views = (
            view_for_scoring(c.scan.image().abs(), c.reference.abs(), Scoring()) for c in cases
        )
        means = np.mean([[apply_metric(metric, view) for metric in metrics] for view in views], 0)
        print(name, means)
        assert means[0] == pytest.approx(psnr, abs=1.5)
        assert means[1] == pytest.approx(ssim, abs=0.03)
