import numpy as np
import pandas as pd
import pytest

from mocobench.evaluation.statistics import ALPHA, compare_pairs, subjects_needed


def table(subjects, **columns):
    return pd.DataFrame(columns, pd.Index(subjects, name="subject"))


def test_a_win_on_every_subject_has_the_exact_p_and_holms_correction():
    noise = np.random.default_rng(0).random(8)
    pairs = compare_pairs(table(range(8), low=0 * noise, high=3 + 2 * noise, middle=1 + noise))
    assert pairs[["first", "second"]].to_numpy().tolist() == [
        ["high", "middle"],
        ["high", "low"],
        ["middle", "low"],
    ]
    assert pairs["p"].tolist() == pytest.approx([2 / 2**8] * 3)
    assert pairs["p_holm"].tolist() == pytest.approx([6 / 2**8] * 3)
    assert pairs["difference"][0] == pytest.approx(2 + noise.mean())


def test_the_interval_matches_normal_theory():
    values = np.random.default_rng(0).normal(1, 2, 200)
    (pair,) = compare_pairs(table(range(200), a=values, b=0 * values)).itertuples()
    margin = 1.96 * values.std() / 200**0.5
    assert (pair.low, pair.high) == pytest.approx(
        values.mean() + np.array([-margin, margin]), abs=0.03
    )


def test_more_slices_of_the_same_subjects_add_no_certainty():
    values = np.random.default_rng(0).normal(1, 2, 10)
    once, often = (
        compare_pairs(table(np.repeat(range(10), n), a=np.repeat(values, n), b=0)) for n in (1, 20)
    )
    pd.testing.assert_frame_equal(once, often)


def test_too_few_subjects_give_no_test_however_many_slices():
    (pair,) = compare_pairs(table([0, 1] * 50, a=np.arange(100), b=-1)).itertuples()
    assert np.isnan([pair.low, pair.high, pair.p_holm]).all()
    assert pair.win_rate == 1


def test_ties_are_half_wins_and_lower_can_be_better():
    values = table(range(6), a=[1, 1, 1, 1, 1, 1], b=[1, 1, 0, 0, 0, 2], c=1)
    pairs = compare_pairs(values, higher_is_better=False)
    assert pairs["first"].tolist() == ["b", "b", "a"]
    assert pairs["win_rate"].tolist() == pytest.approx([4 / 6, 4 / 6, 0.5])
    assert pairs["p"][2] == 1


@pytest.mark.parametrize("methods", [2, 3, 7])
def test_the_subjects_said_to_be_needed_are_just_enough(methods):
    def best_p(subjects):
        columns = {str(m): m * np.arange(1, subjects + 1) for m in range(methods)}
        return compare_pairs(table(range(subjects), **columns))["p_holm"].min()

    assert best_p(subjects_needed(methods)) < ALPHA
    assert not best_p(subjects_needed(methods) - 1) < ALPHA
