import torch

from mocobench import Scan
from mocobench.rigid.echo_trains import infer_shots
from tests.helpers import phantom_case


def test_shots_read_from_the_data_are_right_and_marked_as_inferred():
    true = phantom_case("multishot", matrix=128).scan
    found = infer_shots(Scan(true.kspace, torch.arange(128), true.spacing))
    assert torch.equal(found.shots, true.shots)
    assert torch.equal(found.echoes, true.echoes)
    assert not found.order_known
