import pytest
import torch
from torch import nn

from mocobench.plugins import training
from mocobench.plugins.training import BLOCK, Training


def fit(checkpoints=None, dies_at=None, reuse=1):
    """Learn to double numbers, with dropout so that the random state matters too."""
    torch.manual_seed(0)
    model, seen = nn.Sequential(nn.Linear(1, 8), nn.Dropout(), nn.Linear(8, 1)), []

    def loss(numbers):
        if len(seen) == dies_at:
            raise KeyboardInterrupt
        seen.extend(numbers)
        inputs = torch.tensor(numbers)[:, None] / 64
        return (model(inputs) - 2 * inputs).square().mean()

    loop = Training(lambda number: number, 0, reuse=reuse, checkpoints=checkpoints)
    loop.fit(model, loss, steps=2 * BLOCK, learning_rate=0.02)
    return nn.utils.parameters_to_vector(model.parameters()), seen


def test_a_killed_training_resumes_to_the_same_weights(tmp_path, monkeypatch):
    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        fit(tmp_path, dies_at=20)
    (resumed, redone), (unbroken, seen) = fit(tmp_path), fit()
    assert redone == seen[20:]
    assert torch.equal(resumed, unbroken)


def test_warm_restarts_follow_torchs_scheduler():
    def weight_after(train):
        model = nn.Linear(1, 1, bias=False)
        nn.init.ones_(model.weight)
        train(model, lambda _: (model.weight - 5).square().sum())
        return model.weight.item()

    def ours(model, loss):
        Training(lambda number: number, 0).fit(
            model, loss, steps=30, learning_rate=0.1, first_cycle=5
        )

    def torchs(model, loss):
        optimiser = torch.optim.AdamW(model.parameters(), 0.1)
        scheduler = torch.optim.lr_scheduler.CosineAnnealingWarmRestarts(optimiser, 5, 2)
        for _ in range(30):
            optimiser.zero_grad()
            loss(None).backward()
            optimiser.step()
            scheduler.step()

    assert weight_after(ours) == pytest.approx(weight_after(torchs), rel=1e-5)


def test_each_pair_is_used_as_often_as_asked():
    assert sorted(fit()[1]) == list(range(2 * BLOCK))
    assert sorted(fit(reuse=2)[1]) == sorted(2 * list(range(BLOCK)))
