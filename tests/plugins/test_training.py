from dataclasses import replace
from functools import cache, partial

import numpy as np
import pytest
import torch
from torch import nn

from mocobench import Patches, UserError
from mocobench.config import load_settings
from mocobench.plugins import training
from mocobench.plugins.discovery import find_method
from mocobench.plugins.fitting.state import FitState
from mocobench.plugins.method import Method
from mocobench.plugins.training import BLOCK, CHECKS, Training
from tests.helpers import phantom_case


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


@cache
def small_pair(number):
    return phantom_case(seed=number, matrix=32, movements=(2, 2))


LEAN = {"lean": [12, 12], "optimiser": "muon", "strip_rows": 16, "batch_size": 2}
RESUMED = [
    *[(name, {}) for name in ("stacked_unet", "pix2pix", "res_diffusion")],
    *[(name, LEAN) for name in ("unet", "dr2")],
    ("cyclegan", LEAN | {"pool_size": 4, "critic_halvings": 1, "average": 0.9}),
]


@pytest.mark.parametrize(("name", "changes"), RESUMED, ids=[name for name, _ in RESUMED])
def test_each_built_in_training_resumes_exactly(name, changes, tmp_path, monkeypatch):
    """Critics, their pools, moments, averages, the best weights and the curves must all return."""
    parameters = load_settings({"preset": "smoke"}).parameters[name] | changes
    method, save = Method(find_method(name), parameters | {"train_steps": 7}), FitState.save

    def trained(checkpoints=None):
        loop = Training(
            lambda n: small_pair(n % 3),
            0,
            validation=lambda: [small_pair(3)],
            checkpoints=checkpoints,
        )
        return method.train(loop, 0), loop.curves

    def save_and_die(state, path):
        if state.step == 4:
            save(state, path)
            raise KeyboardInterrupt

    monkeypatch.setattr(training, "CHECKS", 3)
    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(FitState, "save", save_and_die)
    with pytest.raises(KeyboardInterrupt):
        trained(tmp_path)
    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", 1000)
    np.testing.assert_equal(trained(tmp_path), trained())


def walk(validation=(), **options):
    """One weight that moves by -1 at each step, and is best at -7."""
    model = nn.Linear(1, 1, bias=False)
    nn.init.zeros_(model.weight)
    loop = Training(lambda number: number, 0, validation=lambda: list(validation))
    loop.fit(
        model,
        lambda _: model.weight.sum(),
        **{"steps": CHECKS, "optimisers": [torch.optim.SGD(model.parameters(), 1)]} | options,
        cosine_decay=False,
        validate=lambda targets: (model.weight.sum() - targets[0]).abs(),
    )
    return model.weight.item(), loop.curves[0]


def test_the_best_weights_are_kept_and_patience_ends_the_training():
    assert walk([-7])[0] == -CHECKS
    assert walk([-6, -7, -8], keep_best=True)[0] == -7
    weight, curves = walk([-7], patience=3)
    assert (weight, curves["kept"], curves["steps"][-1]) == (-7, 7, 10)
    assert curves["validation"] == [6, 5, 4, 3, 2, 1, 0, 1, 2, 3]
    assert curves["training"] == [[-step] for step in range(10)]


def test_without_validation_subjects_the_last_weights_are_kept():
    weight, curves = walk(patience=1)
    assert (weight, curves["kept"], set(curves["validation"])) == (-CHECKS, CHECKS, {None})


def test_an_average_lags_as_its_decay_says_and_is_what_is_validated():
    weight, curves = walk([0], steps=400, average=0.75)
    assert weight == pytest.approx(-400 + 0.75 / (1 - 0.75))
    assert curves["validation"][-1] == pytest.approx(-weight)


def test_a_schedule_and_a_clip_scale_the_steps():
    assert walk(schedule=lambda done: float(done < 0.5), clip=0.5)[0] == pytest.approx(-5, 1e-4)


def test_each_optimiser_moves_its_own_weights_before_the_next_loss():
    first, second = nn.Linear(1, 1, bias=False), nn.Linear(1, 1, bias=False)
    nn.init.constant_(first.weight, 2)
    nn.init.constant_(second.weight, 3)
    optimisers = [torch.optim.SGD(part.parameters(), 1) for part in (first, second)]

    def losses(_):
        yield (first.weight * second.weight).sum()
        yield (first.weight * second.weight).sum()

    loop = Training(lambda number: number, 0)
    loop.fit(second, losses, steps=1, optimisers=optimisers, alongside=[first])
    assert (first.weight.item(), second.weight.item()) == (2 - 3, 3 - (2 - 3))
    with pytest.raises(UserError, match="yield one for each"):
        loop.fit(second, lambda _: first.weight.sum(), steps=1, optimisers=optimisers)


def test_patches_cut_all_channels_alike_where_the_signal_is_and_spare_the_simulation():
    made, batches, model = [], [], nn.Linear(1, 1)
    rows, columns = torch.meshgrid(torch.arange(40.0), torch.arange(10.0), indexing="ij")

    def images(number):
        made.append(number)
        return torch.stack([(rows >= 20) * (1 + columns), rows, columns])

    def loss(batch):
        batches.append(batch)
        return model.weight.sum()

    patches = Patches(images, rows=4, flips=True)
    Training(int, 0, reuse=2).fit(model, loss, steps=100, batch_size=4, patches=patches)
    signal, down, across = torch.cat(batches).unbind(1)
    assert signal.shape == (400, 4, 10)
    assert torch.equal(signal, (down >= 20) * (1 + across))
    assert (down.min(), down.max()) == (18, 39)
    for steps in (down.diff(dim=1)[:, 0, 0], across.diff(dim=2)[:, 0, 0]):
        assert steps.abs().eq(1).all()
        assert abs(steps.mean()) < 0.2
    assert max(made) < BLOCK + 400 / (2 * 10)
    assert len(made) <= len(set(made)) + 1


@pytest.mark.gpu
@pytest.mark.parametrize("name", [name for name, _ in RESUMED])
def test_a_gpu_trains_on_whole_batches_in_mixed_precision(name):
    parameters = load_settings({"preset": "smoke"}).parameters[name] | {"batch_size": 3}
    seen, pair = set(), small_pair(0)
    pair = replace(pair, scan=pair.scan.to("cuda"), reference=pair.reference.cuda())
    loop = Training(lambda _: pair, 0)

    def note(module, _, output):
        if isinstance(module, nn.Conv2d):
            seen.add((len(output), output.dtype))

    with nn.modules.module.register_module_forward_hook(note):
        weights = Method(find_method(name), parameters, "cuda").train(loop, 0)
    assert seen == {(3, torch.bfloat16)}
    assert all(np.isfinite(array).all() for array in weights.values())


@pytest.mark.parametrize("name", [name for name, _ in RESUMED])
def test_each_built_in_loss_works_in_mixed_precision(name, monkeypatch):
    """As a GPU would have it."""
    parameters = load_settings({"preset": "smoke"}).parameters[name] | {"train_steps": 2}
    mixed = partial(torch.autocast, "cpu", torch.bfloat16)
    monkeypatch.setattr(training, "_precision", lambda _, is_mixed: mixed if is_mixed else None)
    loop = Training(lambda _: small_pair(0), 0)
    Method(find_method(name), parameters).train(loop, 0)
    assert np.isfinite(np.array(loop.curves[0]["training"], float)).all()
