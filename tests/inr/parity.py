"""One comparison with the plain port, for every back end."""

import torch

from benchmarks.plain_port import PlainNetwork
from mocobench.inr.network import image_architecture, motion_architecture
from tests.helpers import relative_error

# Between them: dense and hashed levels, odd and full level counts, one group, partial tiles.
SMALL = [
    image_architecture((19, 13), levels=16, log2_table_size=10),
    motion_architecture((3, 9, 11), levels=16, log2_table_size=12),
    motion_architecture((1, 37, 5), levels=3, log2_table_size=15),
]


def lively_parameters(architecture):
    """Tables as large as trained ones, so that the activations are far from linear."""
    parameters = architecture.initial_parameters()
    architecture.split(parameters)[0].normal_()
    return parameters


def last_gradient(network):
    """After one step, Adam's running mean is a tenth of the gradient."""
    if hasattr(network, "optimiser"):
        return 10 * next(iter(network.optimiser.state.values()))["exp_avg"]
    return 10 * torch.from_numpy(network.mean)


def compare_with_plain_port(architecture, build, device="cpu"):
    """Values, each part's gradient, and the values after further Adam steps."""
    torch.manual_seed(0)
    parameters = lively_parameters(architecture)
    plain = PlainNetwork(architecture, parameters)
    optimiser = torch.optim.Adam(plain.parameters(), lr=0.01)
    network = build(architecture, parameters.to(device), 0.01)
    for step in range(3):
        expected = plain()
        assert relative_error(network.forward(), expected) < (1e-4 if step else 2e-6)
        slopes = torch.randn_like(expected)
        optimiser.zero_grad()
        expected.backward(slopes)
        optimiser.step()
        network.update(slopes.to(device))
        if step == 0:
            parts = map(architecture.split, (last_gradient(network), plain.gradient()))
            for actual, wanted in zip(*parts, strict=True):
                assert relative_error(actual, wanted) < 1e-5
