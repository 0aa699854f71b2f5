from dataclasses import replace

import numpy as np
import pytest
import torch

from mocobench import Case, Motion, Result
from mocobench.core.store import read_record, write_record
from mocobench.core.stored_result import StoredResult
from tests.helpers import phantom_case, volume_scan


@pytest.mark.parametrize("moves", [True, False])
def test_a_3d_case_comes_back_whole(moves, tmp_path):
    companions = {"T1/T2": torch.rand(8, 6, 5), "neighbours": torch.rand(2, 8, 6, 5)}
    scan = replace(volume_scan(), order_known=False, companions=companions)
    motion = Motion(torch.randn(6, 5, 6)) if moves else None
    labels = {"lesions": torch.rand(8, 6, 5) > 0.5}
    case = Case(scan, scan.image(), motion, "someone", "a volume", "abc", labels)
    case.save(tmp_path / "case.h5")
    loaded = Case.load(tmp_path / "case.h5")

    def contents(case):
        scan = case.scan
        return [
            *(scan.kspace, scan.shots, scan.echoes, scan.spacing, scan.order_known),
            *(scan.companions, case.reference, case.labels, case.mask),
            case.motion and vars(case.motion),
        ]

    torch.testing.assert_close(contents(loaded), contents(case), rtol=0, atol=0)
    assert (loaded.mask is not None) == moves
    assert loaded.identity == read_record(tmp_path / "case.h5")["identity"] == "abc"


def test_a_case_stored_without_an_identity_gets_one_that_rounding_does_not_change(tmp_path):
    def identity(case, gain=1.0):
        case.save(tmp_path / "case.h5")
        record = read_record(tmp_path / "case.h5")
        del record["identity"]
        write_record(tmp_path / "case.h5", record | {"kspace": gain * record["kspace"]})
        return Case.load(tmp_path / "case.h5").identity

    cases = [phantom_case(seed=1), phantom_case(seed=2), phantom_case(seed=1, noise=0.1)]
    assert len(set(map(identity, cases))) == 3
    assert identity(cases[0], 1 + 2e-7) == identity(cases[0])


def test_a_3d_result_is_stored_with_its_shots_and_makers(tmp_path):
    scan, fields = volume_scan(), torch.randn(2, 3, 8, 6, 5)
    result = Result(scan.image(), fields=fields, groups=scan.shots % 2, shots=scan.shots)
    StoredResult.of(result, commit="abc", hardware="a CPU").save(tmp_path / "result.h5")
    stored = StoredResult.load(tmp_path / "result.h5")
    np.testing.assert_array_equal(stored.image, scan.image().abs())
    np.testing.assert_array_equal(stored.shots, scan.shots)
    np.testing.assert_array_equal(stored.fields, fields[:, :, ::4, ::4, ::4])
    assert (stored.commit, stored.hardware) == ("abc", "a CPU")
