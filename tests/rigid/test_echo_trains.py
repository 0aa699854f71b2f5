import torch

from mocobench import Scan
from mocobench.rigid.echo_trains import infer_shots
from tests.helpers import phantom_case


def test_shots_read_from_the_data_are_right_and_marked_as_inferred():
    true = phantom_case("still", matrix=128, coils=8, order="interleaved").scan
    phase_errors = torch.exp(0.5j * torch.randn(8))[true.shots]
    found = infer_shots(Scan(true.kspace * phase_errors, torch.arange(128), true.spacing))
    assert torch.equal(found.shots, true.shots)
    assert torch.equal(found.echoes, true.echoes)
    assert not found.order_known
