import torch


def random_complex(*shape):
    return torch.randn(*shape, dtype=torch.complex64)


def assert_adjoint(forward, adjoint, x, y, tolerance=1e-4):
    """<A x, y> equals <x, Aᴴ y>."""
    mapped = forward(x)
    left = torch.vdot(y.flatten(), mapped.flatten())
    right = torch.vdot(adjoint(y).flatten(), x.flatten())
    typical = mapped.norm() * y.norm() / y.numel() ** 0.5
    assert typical > 0
    assert abs(left - right) <= tolerance * typical
