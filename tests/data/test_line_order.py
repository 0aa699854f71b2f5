import h5py
import numpy as np
import pytest

import mocobench
from mocobench.data.line_order import recorded
from mocobench.errors import UserError
from tests.scan_files import heads, write_fastmri, write_m4raw, write_nifti

LINES = np.arange(60)
CENTRIC = np.abs(LINES - 29.9).argsort().argsort()


@pytest.mark.parametrize(
    ("times", "shots"),
    [
        (200 * LINES, LINES),
        (np.floor(1.3 * LINES) + LINES / 1e5, LINES),
        (200 * LINES + 9000 * (LINES > 7) + 9000 * (LINES > 12), LINES),
        (200 * CENTRIC, CENTRIC),
        (900 * (LINES % 30) + 5 * (LINES // 30), LINES % 30),
        (900 * (LINES // 10) + 5 * (LINES % 10), LINES // 10),
        (900 * (LINES % 7) - 5 * (LINES // 7), LINES % 7),
        (10 * (LINES % 6) + LINES // 6, LINES % 6),
    ],
    ids=["linear", "coarse clock", "pauses", "centric", "pairs", "blocks", "uneven", "no clock"],
)
def test_shots_follow_from_times(times, shots):
    np.testing.assert_array_equal(recorded(times.astype(float), 0, None).shots, shots)


def test_a_given_count_cuts_the_recorded_order():
    order = recorded(200.0 * LINES[::-1], 0, 6)
    np.testing.assert_array_equal(order, np.divmod(LINES[::-1], 10))


@pytest.mark.parametrize(("shots", "words"), [(5, "5 shots"), (55, "line by line")])
def test_given_shots_take_the_measured_lines_in_turn(tmp_path, shots, words):
    path = write_fastmri(tmp_path / "a.h5", heads(0, 1), padding=(4, 5))
    (scan,) = scans = mocobench.read(path, shots=shots)
    assert scan.shots.tolist() == [-1] * 4 + [line % shots for line in range(55)] + [-1] * 5
    assert scan.order_known
    assert scans.order_in_words == f"{words}, as given"


@pytest.mark.parametrize(("train", "source", "shots"), [(15, "header", 13), (16, "data", 195)])
def test_a_headers_echo_train_counts_if_it_fits(tmp_path, train, source, shots):
    path = write_m4raw(tmp_path, heads(0, 1, (256, 256)))
    with h5py.File(path, "r+") as file:
        del file["ismrmrd_header"]
        file["ismrmrd_header"] = f"<a xmlns='b'><echo_train_length>{train}</echo_train_length></a>"
    (scan,) = scans = mocobench.read(path)
    assert (scans.order_source, scan.shots.max() + 1, scan.order_known) == (source, shots, False)
    assert mocobench.read(path, shots=5)[0].shots.max() == 4


@pytest.mark.parametrize(
    ("write", "name", "shots", "message"),
    [
        (write_fastmri, "a.h5", 65, "too few for 65 shots"),
        (write_fastmri, "a.h5", 0, "whole number"),
        (write_fastmri, "a.h5", 2.5, "whole number"),
        (write_nifti, "a.nii", 8, "only magnitudes"),
    ],
)
def test_impossible_shots_are_refused(tmp_path, write, name, shots, message):
    with pytest.raises(UserError, match=message):
        mocobench.read(write(tmp_path / name, heads(0, 1)), shots=shots)
