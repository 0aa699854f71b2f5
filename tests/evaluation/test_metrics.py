from pathlib import Path

import numpy as np
import pytest
import torch
from scipy import ndimage
from skimage import metrics

from mocobench.data.head import head_mask
from mocobench.errors import UserError
from mocobench.evaluation.protocols import view_for_scoring
from mocobench.evaluation.scoring import apply_metric
from mocobench.evaluation.settings import Scoring
from mocobench.plugins.declaration import read_metric
from mocobench.plugins.discovery import find_plugins
from mocobench.tracks.simulated.warps import rigid_warp
from tests.helpers import phantom, phantom_case

PAPER, MASKED = Scoring(), Scoring(protocol="masked")


def score(name, image, reference, scoring=PAPER):
    brightest = {"lesions": reference > reference.quantile(0.995)}
    view = view_for_scoring(image, reference, scoring, brightest)
    return apply_metric(find_plugins("metrics")[name], view)


@pytest.fixture(scope="module")
def pair():
    case = phantom_case(matrix=96)
    return case.scan.image().abs(), case.reference.abs()


def test_the_papers_protocol_agrees_with_scikit_image(pair):
    centres = (part.numpy()[24:72, 24:72].astype(float) for part in pair)
    image, reference = ((part - part.min()) / np.ptp(part) for part in centres)
    window = {"gaussian_weights": True, "sigma": 1.5, "use_sample_covariance": False}
    expected = {
        "psnr": metrics.peak_signal_noise_ratio(reference, image, data_range=1),
        "ssim": metrics.structural_similarity(reference, image, data_range=1, **window),
        "mae": np.abs(image - reference).mean(),
        "nrmse": np.sqrt(np.mean((image - reference) ** 2)) / reference.mean(),
    }
    assert {name: score(name, *pair) for name in expected} == pytest.approx(expected, rel=1e-4)


def test_ssim_is_not_downsampled_on_large_images():
    reference = torch.rand(800, 800)
    image = (reference + 0.3 * torch.rand(800, 800)) / 1.3
    view = view_for_scoring(image, reference, PAPER)
    expected = metrics.structural_similarity(
        view.image.numpy(),
        view.reference.numpy(),
        data_range=1,
        gaussian_weights=True,
        use_sample_covariance=False,
    )
    assert apply_metric(find_plugins("metrics")["ssim"], view) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("scoring", [PAPER, MASKED])
def test_a_perfect_image_gets_each_metrics_best_value(pair, scoring):
    best = {"vif": 1, "haarpsi": 1, "psnr": 80, "ssim": 1, "nrmse": 0, "mae": 0, "nmi": 2}
    scores = {name: score(name, pair[1], pair[1], scoring) for name in best}
    assert scores == pytest.approx(best, abs=1e-3)


def test_vif_takes_the_reference_second(pair):
    """Halving the contrast loses information, and doubling it back gains some."""
    assert score("vif", pair[1] / 2, pair[1], MASKED) < 0.9


def test_reference_free_metrics_in_closed_form():
    ramp = torch.arange(96.0).expand(96, 96) / 95
    assert score("tenengrad", ramp, ramp) == pytest.approx((8 / 47) ** 2, rel=1e-4)
    assert score("gradient_entropy", ramp, ramp) == pytest.approx(np.log(47) / 48, rel=1e-4)
    reference = torch.from_numpy(np.abs(phantom(96).image))
    image = torch.where(head_mask(reference), 1, 0.1 + 0.01 * torch.randn(96, 96))
    assert score("snr", image, reference) == pytest.approx(40, abs=0.3)


def test_the_masked_protocol_ignores_the_background_but_not_the_scale(pair):
    reference = pair[1]
    head = head_mask(reference)
    assert 0.3 < head.float().mean() < 0.7
    for name, best in {"psnr": 80, "ssim": 1, "vif": 1}.items():
        noisy = reference + torch.rand(96, 96) * ~head
        assert score(name, noisy, reference, MASKED) == pytest.approx(best, abs=1e-3)
    error = (0.1 * reference[head] / reference[head].max()).square().mean()
    assert score("psnr", 0.9 * reference, reference, MASKED) == pytest.approx(
        -10 * float(error.log10()), abs=0.01
    )


def test_registration_forgives_a_pose(pair):
    reference = pair[1]
    moved = rigid_warp((4, 2.3, -3.1), (96, 96), (1, 1), "exact").forward(reference + 0j).abs()
    registered = Scoring(protocol="masked", registration=True)
    assert score("psnr", moved, reference, MASKED) < 20
    assert score("psnr", moved, reference, registered) > 40


def test_registration_costs_a_good_image_nothing(pair):
    reference = torch.from_numpy(ndimage.gaussian_filter(pair[1], 0.7) + 0.1)
    moved = np.fft.ifft2(ndimage.fourier_shift(np.fft.fft2(reference), (0.3, -0.25))).real
    registered = Scoring(protocol="masked", registration=True)
    assert score("psnr", torch.from_numpy(moved).float(), reference, registered) > 60


@pytest.mark.parametrize("scoring", [PAPER, Scoring(protocol="masked", registration=True)])
@pytest.mark.parametrize("name", find_plugins("metrics"))
def test_a_blank_result_still_gets_a_score(name, scoring, pair):
    assert np.isfinite(score(name, torch.zeros(96, 96), pair[1], scoring))


def test_a_metric_that_gives_nan_is_named(pair, tmp_path):
    Path(tmp_path, "odd.py").write_text("def score(image):\n    return float('nan')\n")
    with pytest.raises(UserError, match=r"odd\.py gave nan"):
        apply_metric(tmp_path / "odd.py", view_for_scoring(*pair, PAPER))


@pytest.mark.parametrize("scoring", [PAPER, MASKED])
@pytest.mark.parametrize("name", find_plugins("metrics"))
def test_an_image_that_shows_nothing_never_beats_the_uncorrected_one(name, scoring, pair):
    image, reference = pair
    zeros, noise = torch.zeros_like(image), torch.rand_like(image)
    spot = zeros.index_put((torch.tensor(48),) * 2, reference.max())
    empty = [zeros, zeros + 0.5, 1e-6 * noise, 0.5 + 1e-4 * noise, spot]
    faint = [1e-4 * image, 0.5 * image, 0.5 + 1e-3 * image]
    sign = 1 if read_metric(find_plugins("metrics")[name]).higher_is_better else -1
    uncorrected = sign * score(name, image, reference, scoring)
    assert max(sign * score(name, each, reference, scoring) for each in empty) < uncorrected
    # The paper's protocol forgives the brightness, so there these tie, but for rounding.
    best = max(sign * score(name, each, reference, scoring) for each in faint)
    assert best < uncorrected + 1e-3 * abs(uncorrected)


def test_a_blank_image_gets_the_worst_value_and_a_bare_outline_is_not_sharp(pair):
    blank, reference = torch.zeros(96, 96), pair[1]
    worst = {"snr": 0, "tenengrad": 0, "gradient_entropy": 1 / np.e}
    assert {name: score(name, blank, reference) for name in worst} == worst
    assert score("gradient_entropy", head_mask(reference).float(), reference, MASKED) == 1 / np.e
