"""Files that a release wrote must open in every later one. Never write these again."""

from pathlib import Path

import pytest
import torch

from mocobench import Case
from mocobench.core.store import read_record
from mocobench.core.stored_result import StoredResult
from mocobench.plugins.weights import load_weights
from mocobench.project import PROJECT
from mocobench.reporting.comparisons import all_comparisons
from mocobench.reporting.markdown import to_markdown
from mocobench.reporting.run import Run
from mocobench.reporting.tables import table_1

VERSION_1 = Path(__file__).with_name("stored") / "1"
RAMP = [[0, 1, 2], [3, 4, 5]]


def test_a_case():
    case = Case.load(VERSION_1 / "case.h5")
    assert case.scan.kspace[0].imag.tolist() == case.reference.real.tolist() == RAMP
    assert (case.scan.shots.tolist(), case.scan.spacing) == ([0, -1, 1], (0.5, 2.0))
    assert case.motion.poses.diag().tolist() == [1, 0, 2]
    assert (case.subject, case.slice_name) == ("someone", "a slice")
    assert (case.scan.echoes, case.scan.order_known) == (None, True)
    assert case.scan.companions == case.labels == {}
    assert case.identity == "f3bd0311a14c"


def test_a_result():
    result = StoredResult.load(VERSION_1 / "result.h5")
    assert (result.image.tolist(), result.mask.tolist()) == (RAMP, [True, False, True])
    assert (result.seconds, result.poses) == (1.5, None)
    assert (result.shots, result.commit, result.hardware) == (None, "", "")


def test_weights():
    model = torch.nn.Linear(3, 2, bias=False)
    load_weights(model, read_record(VERSION_1 / "weights.h5"))
    assert model.weight.tolist() == RAMP


@pytest.mark.parametrize("name", ["open-ms", "ablation", "realistic"])
def test_the_reference_tables_follow_from_their_scores(name):
    run = Run(PROJECT / "results" / "reference" / name)
    table = to_markdown(table_1(run, all_comparisons(run)))
    assert table == (run.folder / "table1.md").read_text(encoding="utf-8")
