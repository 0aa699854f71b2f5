"""Each function gets its own values, of the right type."""

import json

import pytest

from mocobench.cli import main
from mocobench.config import load_settings
from mocobench.errors import UserError
from mocobench.lineup import entrants
from mocobench.plugins.contract import sample_case
from mocobench.plugins.declaration import read_method
from mocobench.plugins.method import Method

SHARED = """
import torch
def network(*, width=2):
    return torch.nn.Linear(1, 1)
def train(model, training, *, steps=500, rate=0.1):
    model.weight.data.fill_(steps)
    model.bias.data.fill_(rate)
def correct(scan, model, *, steps=7, rate=0.5):
    image = torch.zeros(scan.kspace.shape[1:])
    image[0, :4] = torch.tensor([model.weight.item(), model.bias.item(), steps, rate])
    return image
"""


def used(method):
    """The steps and rate of `train`, then those of `correct`."""
    method.train(None, 0)
    return pytest.approx(method.correct(sample_case().scan, 0).image[0, :4].tolist())


def rows(**settings):
    return entrants(load_settings({"methods": ["mine"]} | settings))


@pytest.fixture
def shared(project):
    return project.add_method("mine", SHARED)


@pytest.mark.parametrize(
    ("chosen", "expected"),
    [
        ({}, [500, 0.1, 7, 0.5]),
        ({"train.steps": "9", "correct.rate": "2"}, [9, 0.1, 7, 2]),
        ({"train": {"rate": 3}, "correct": {"steps": 1}, "network.width": 4}, [500, 3, 1, 0.5]),
    ],
)
def test_functions_that_share_a_name_each_get_their_own_value(chosen, expected, shared):
    (row,) = rows(parameters={"mine": chosen})
    assert used(Method(shared, row.candidates[0])) == expected


def test_a_shared_name_alone_is_refused(shared):
    with pytest.raises(UserError, match=r"Set train\.steps or correct\.steps"):
        rows(parameters={"mine": {"steps": 3}})


def test_a_run_that_recorded_one_value_for_all_functions_still_loads(shared):
    assert used(Method(shared, {"width": 2, "steps": 7, "rate": 0.5})) == [7, 0.5, 7, 0.5]


def test_shortening_one_function_leaves_the_other(shared):
    method = Method(shared, {})
    assert (method.steps("train"), method.steps("correct")) == (500, 7)
    assert used(method.with_steps("correct", 1)) == [500, 0.1, 1, 0.5]
    assert used(method.with_steps("train", 3)) == [3, 0.1, 7, 0.5]


def test_only_a_sweep_over_training_trains_again(shared, project):
    for function, trainings in {"train": 2, "correct": 1}.items():
        variants = {"each": {"method": "mine", "sweep": {function: {"steps": [1, 2]}}}}
        planned = project.planned(methods=["each"], variants=variants).values()
        assert sum(job.rule == "train" for job in planned) == trainings
        assert f"each({function}.steps=2) light" in [job.title for job in planned]


def test_the_listing_shows_each_functions_default(shared, capsys):
    main(["methods"])
    listing = capsys.readouterr().out
    assert "train.steps: int | float = 500" in listing
    assert "correct.steps: int | float = 7" in listing


@pytest.mark.parametrize(
    ("signature", "given", "expected"),
    [
        ("x=None", "false", False),
        ("x=None", False, False),
        ("x=None", "3", 3),
        ("x=None", "1e-3", 0.001),
        ("x=None", "2024_01", "2024_01"),
        ("x=None", "tv", "tv"),
        ("x=None", ["1", "true", ["0.5"]], [1, True, [0.5]]),
        ("x=True", "false", False),
        ("x=1", "0.5", 0.5),
        ("x=200", "1e3", 1000),
        ("x=0.5", "2", 2.0),
        ("x='a'", "007", "007"),
        ("x=[1, 2]", ["3", "4"], [3, 4]),
        ("x=['a']", ["1", "on"], ["1", "on"]),
        ("x=(1, 2)", "[3, 0.5]", (3, 0.5)),
        ("x={}", {"on": "false", "n": "2"}, {"on": False, "n": 2}),
        ("x={1: 'a'}", {"1": "a"}, {1: "a"}),
        ("x: Fancy = None", "false", False),
        ("x: 'bool' = True", "false", False),
        ("x: typing.Optional[int] = None", "3", 3),
        ("x: Sequence[float] = ()", ["1"], [1.0]),
        ("x: Path | None = None", "2024", "2024"),
        ("x: int | None = 3", "null", None),
        ("x: int | str = 'auto'", "3", 3),
        ("x: float = None", None, None),
        ("x: Literal[1, 2] = 1", "2", 2),
    ],
)
def test_a_value_gets_its_type_and_keeps_it_once_stored(signature, given, expected, project):
    method = read_method(project.add_method("mine", f"def correct(scan, {signature}): ..."))
    values = method.resolve({"x": given})
    assert repr(values["x"]) == repr(expected)
    assert repr(method.resolve(json.loads(json.dumps(values)))) == repr(values)
