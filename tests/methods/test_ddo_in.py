"""Each of the paper's equations, on cases small enough to work out from the formulas."""

import math

import pytest
import torch

from methods import ddo_in
from methods.im_moco import data_consistency
from mocobench import Scan
from mocobench.inr.fitting import InrFit, InrSettings, entropy_decay
from mocobench.physics.entropy import gradient_entropy
from mocobench.physics.fourier import fft
from mocobench.physics.groups import Groups
from tests.helpers import random_complex, relative_error

MASK = torch.tensor([True, False])
# The errors are 1 and 2, 3 and 4, 5 and 6, by readout position. The middle row is the low band.
F_O = torch.ones(3, 2) + 0j
F_C = F_O + 1j * torch.arange(1.0, 7).view(3, 2)


def test_equation_1_takes_each_groups_lines_from_its_warped_image():
    image, mask = random_complex(9, 9), torch.arange(9) // 2 == 1
    image[-1] = 0
    scan = Scan.from_kspace(fft(image)[None])
    fit = InrFit(
        scan, Groups(mask, scan.measured), data_consistency, InrSettings(1, 1, 0, 1, 4, "auto")
    )
    one_row_up = torch.tensor([0, -2 / 8]).expand(1, 9, 9, 2)
    expected = 9 * torch.where(mask, fft(image.roll(1, 0)), fft(image))
    assert relative_error(fit.predict(image, one_row_up), expected) < 1e-5


@pytest.mark.parametrize(("share", "rows"), [(0, []), (0.2, [9, 10, 11]), (1, range(20))])
def test_equation_2_keeps_the_middle_of_the_readout(share, rows):
    assert ddo_in.low_pass(torch.zeros(20, 3), share).nonzero()[:, 0].tolist() == list(rows)


def test_equation_3_is_predicted_in_the_low_band_and_on_the_chosen_lines():
    f_hat = ddo_in.recompose(F_C, F_O, ddo_in.low_pass(F_C, 0.2), MASK)
    assert (f_hat - F_O).imag.tolist() == [[1, 0], [3, 4], [5, 0]]


def test_equations_4_5_and_8_equal_an_unweighted_kspace_error_by_parseval():
    assert ddo_in.pixel_error(F_C, F_O) == pytest.approx((1 + 4 + 9 + 16 + 25 + 36) / 6)


def test_equation_6_falls_from_a_half_to_zero():
    assert [ddo_in.dynamic_weight(share) for share in (0, 0.5, 1)] == [0.5, 0.25, 0]


def test_equations_7_and_9_weight_corrupted_and_clean_lines_apart():
    expected = (0.25 * (1 + 9 + 25) + 0.75 * (4 + 16 + 36)) / 6
    assert ddo_in.frequency_loss(F_C, F_O, MASK, 0.25) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        # As released, f̂ differs from f_o by 9 on M and by 4 + 16 + 36 elsewhere.
        (("released", "linear", "unitary", True), 0.25 * (0.25 * 9 + 0.75 * 56) + 0.75 * 65),
        (("released", "linear", "none", False), 0.25 * 9 + 0.75 * 56),
        (("released", "constant", "unitary", True), 0.5 * 0.5 * 65 + 0.5 * 65),
        (
            ("printed", "linear", "unnormalised", True),
            0.25 * (0.25 * 35 + 0.75 * 16) + 0.75 * 51 / 6,
        ),
        (("none", "linear", "none", True), 0.25 * (0.25 * 35 + 0.75 * 56)),
    ],
)
def test_equation_10_in_each_configuration(settings, expected):
    assert ddo_in.DualDomainLoss(MASK, 0.2, *settings)(F_C, F_O, 0.5) == pytest.approx(expected / 6)


def test_gradient_entropy_from_its_formula():
    # The top left pixel has differences of 4 and 3, and its two neighbours one of 3 or 4 each.
    image = torch.tensor([[0, 3j], [4, 4 + 3j]])
    assert gradient_entropy(image) == pytest.approx(-sum(g * math.log(g) for g in (7, 4, 3)))


def test_the_entropy_weight_halves_after_the_first_half():
    weights = [entropy_decay(step, 200) for step in (0, 101, 102, 120, 121, 122)]
    assert weights == [1, 1, 0.5, 2**-19, 2**-19, 2**-20]
