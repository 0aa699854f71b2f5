import pytest
import torch

from benchmarks.plain_port import PlainFit
from methods import af, ddo_in, im_moco
from mocobench.inr.fitting import InrFit, InrSettings
from mocobench.inr.network import Architecture
from mocobench.physics.groups import Groups
from tests.helpers import phantom_case, psnr, relative_error
from tests.inr.parity import last_gradient

SMALL = {"levels": 6, "log2_table_size": 13}
FITTED = [(af, {}), (im_moco, SMALL), (ddo_in, SMALL)]
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]


def both_fits(method):
    case = phantom_case(matrix=40, movements=(9, 9))
    dual = ddo_in.DualDomainLoss(case.mask, 0.2, "released", "linear", "unitary", True)
    loss = dual if method == "ddo_in" else im_moco.data_consistency
    settings = InrSettings(200, 0.01, 0.01, levels=16, log2_table_size=12, backend="auto")
    torch.manual_seed(0)
    ours = InrFit(case.scan, Groups(case.mask, case.scan.measured), loss, settings)
    torch.manual_seed(0)
    return ours, PlainFit(case.scan.kspace[0], case.mask, loss, settings)


@pytest.mark.parametrize("method", ["im_moco", "ddo_in"])
def test_the_loss_follows_the_plain_ports(method):
    ours, plain = both_fits(method)
    for step in range(5):
        assert relative_error(ours.step(step), plain.step(step)) < (1e-3 if step else 1e-5)


@pytest.mark.parametrize("method", ["im_moco", "ddo_in"])
def test_gradients_match_the_plain_ports(method, monkeypatch):
    # The real first displacements are within rounding of zero, where the warp's slope jumps.
    draw = Architecture.initial_parameters
    monkeypatch.setattr(Architecture, "initial_parameters", lambda self: 3 * draw(self) + 0.01)
    ours, plain = both_fits(method)
    assert relative_error(ours.step(0), plain.step(0)) < 1e-5
    for name in ("image_network", "motion_network"):
        actual, expected = last_gradient(getattr(ours, name)), getattr(plain, name).gradient()
        assert relative_error(actual, expected) < 1e-4


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("method", "parameters"), FITTED)
def test_fitted_methods_remove_motion(method, parameters, device):
    case = phantom_case(movements=(4, 4))
    result = method.correct(case.scan.to(device), case.mask.to(device), **parameters)
    assert psnr(result.image.cpu(), case.reference) > psnr(case.scan.image(), case.reference) + 2


@pytest.mark.parametrize(("method", "parameters"), FITTED)
def test_an_empty_mask_returns_the_input(method, parameters):
    scan = phantom_case().scan
    result = method.correct(scan, torch.zeros(64, dtype=torch.bool), **parameters)
    assert torch.equal(result.image, scan.image())
