import pytest
import torch
from skimage.metrics import structural_similarity
from torch import nn

from mocobench.networks import LeanUNet, Muon, ResidualUNet, patch_critic, ssim
from mocobench.networks.muon import orthogonalised


def test_ssim_is_scikit_images():
    x = 3 * torch.rand(2, 1, 40, 31)
    y = x + 0.3 * torch.rand_like(x)
    options = {"data_range": 3, "gaussian_weights": True, "use_sample_covariance": False}
    each = [structural_similarity(x[n, 0].numpy(), y[n, 0].numpy(), **options) for n in (0, 1)]
    assert ssim(x, y, 3) == pytest.approx(sum(each) / 2, abs=1e-5)


@pytest.mark.parametrize(("halvings", "side"), [(3, 70), (1, 16)])
def test_each_logit_of_the_critic_sees_one_patch(halvings, side):
    layers = (layer for layer in patch_critic(1, 2, halvings) if isinstance(layer, nn.Conv2d))
    image = torch.rand(1, 1, 128, 128, requires_grad=True)
    logits = nn.Sequential(*layers)(image)[0, 0]
    logits[len(logits) // 2, len(logits) // 2].backward()
    assert image.grad.count_nonzero() == side**2


@pytest.mark.parametrize("kind", [ResidualUNet, LeanUNet])
@pytest.mark.parametrize("fold", [(1, 1), (2, 2), (4, 1)])
def test_a_residual_unet_starts_at_zero_at_any_size(kind, fold):
    network = kind(2, 3, [4, 8, 8, 8], fold, timed=True)
    assert network(torch.rand(2, 2, 5, 37), torch.tensor([1, 4])).equal(torch.zeros(2, 3, 5, 37))


def test_folded_pixels_return_to_their_places():
    network = LeanUNet(1, 1, [6], fold=(2, 3))
    for parameter in network.parameters():
        parameter.data.zero_()
    for cell in range(6):
        network.stem.weight.data[cell, 0, 1 + cell // 3, 1 + cell % 3] = 1
        network.head.weight.data[cell, cell, 1, 1] = 1
    image = torch.rand(1, 1, 7, 10)
    torch.testing.assert_close(network(image), image)


def test_orthogonalising_keeps_the_singular_vectors_and_evens_their_values():
    matrices = torch.randn(3, 40, 16)
    left, _, right = torch.linalg.svd(matrices, full_matrices=False)
    values = left.mT @ orthogonalised(matrices) @ right.mT
    torch.testing.assert_close(values, values.diagonal(0, 1, 2).diag_embed(), atol=1e-3, rtol=0)
    assert values.diagonal(0, 1, 2).sub(1).abs().max() < 0.35


def test_muon_is_torchs_on_a_matrix_and_adam_on_the_rest():
    start, gradients = (torch.zeros(16, 48), torch.zeros(16)), torch.randn(5, 16, 48)
    ours, theirs = ([nn.Parameter(x.clone()) for x in start] for _ in range(2))
    optimisers = [
        Muon(ours, 0.01),
        torch.optim.Muon(theirs[:1], 0.01, weight_decay=0, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(theirs[1:], 0.01, (0.9, 0.99)),
    ]
    for gradient in gradients:
        for matrix, vector in (ours, theirs):
            matrix.grad, vector.grad = gradient.clone(), gradient[:, 0].clone()
        for optimiser in optimisers:
            optimiser.step()
    assert (ours[0] - theirs[0]).norm() < 0.03 * theirs[0].norm()  # torch's is in bfloat16.
    torch.testing.assert_close(ours[1], theirs[1])
