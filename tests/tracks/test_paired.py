import pytest
import torch

from mocobench.errors import UserError
from mocobench.tracks.paired import paired_case
from tests.helpers import volume_scan


def test_a_real_pair_has_no_true_motion():
    moving, still = volume_scan(), torch.rand(8, 6, 5)
    case = paired_case(moving, still, "someone", "a pair", labels={"lesions": still > 0.5})
    assert (case.motion, case.mask) == (None, None)
    assert case.scan is moving
    assert case.reference is still
    assert list(case.labels) == ["lesions"]


def test_its_identity_follows_from_both_scans_or_from_their_source():
    moving, other, still = volume_scan(), volume_scan(), torch.rand(8, 6, 5)

    def identity(*scans, name="a pair", **options):
        return paired_case(*scans, "someone", name, **options).identity

    assert identity(moving, still) == identity(moving.to("cpu"), still.clone(), name="renamed")
    assert len({identity(moving, still), identity(other, still), identity(moving, 2 * still)}) == 3
    assert identity(moving, still, source="a") == identity(moving, still + 1e-7, source="a")
    assert identity(moving, still, source="a") != identity(moving, still, source="b")


def test_an_image_on_other_pixels_is_refused():
    with pytest.raises(UserError, match=r"still image of a pair has shape \(8, 6\)"):
        paired_case(volume_scan(), torch.rand(8, 6), "someone", "a pair")
    with pytest.raises(UserError, match="label 'x'"):
        paired_case(volume_scan(), torch.rand(8, 6, 5), "", "", labels={"x": torch.rand(8)})
