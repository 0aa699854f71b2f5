"""What a method says that it learns from is what it gets, and is trained no more often."""

from collections import Counter
from pathlib import Path

import pytest

import mocobench
from mocobench.cli import main
from mocobench.data.cataloguing import build_catalog
from mocobench.data.settings import DataSettings
from mocobench.data.slices import Slice
from mocobench.errors import UserError
from mocobench.tracks.training_pairs import TrainingPairs
from mocobench.workflow import execute
from tests.helpers import phantom, scenario
from tests.pair_files import head, write_pairs, write_scan

LEARNER = """
import torch
{}

def network(*, size: int = 1):
    return torch.nn.Linear(size, 1)

def train(model, training, *, steps: int = 2):
    for pair in [training.pair(0), *training.validation]:
        assert {}
    training.fit(model, lambda pairs: model.bias.square().sum(), steps=steps)

def correct(scan, model{}):
    return scan.image() * (1 + model.bias.abs()) {}
"""
PRIOR = LEARNER.format("LEARNS_FROM = 'stills'", "not pair.mask.any()", "", "")
SHARER = """
MODEL_OF = "prior"

def correct(scan, model, *, steps: int = 3):
    return scan.image() * (steps + model.bias.abs())
"""
# A detector that was never trained flags other lines than the true ones.
ASSISTED = LEARNER.format(
    "COMPANIONS = 'neighbours'",
    "len(pair.scan.companions) == 2 and (pair.given_mask != pair.mask).any()",
    ", mask",
    "+ scan.companions['next']",
)


def trainings(project, **settings):
    jobs = project.planned(**settings).values()
    return Counter(job.title.split()[0] for job in jobs if job.rule == "train")


def test_a_prior_trains_once_for_all_scenarios_and_methods(project):
    project.add_method("prior", PRIOR)
    project.add_method("sharer", SHARER)
    settings = {"methods": ["prior", "sharer", "unet"], "scenarios": ["light", "drift", "steps"]}
    settings |= {"parameters": {"prior": {"steps": 5}}, "reuse_in": {"drift": 3}}
    assert trainings(project, **settings) == {"prior": 1, "unet": 3}
    settings["parameters"]["sharer"] = {"correct.steps": 9}
    assert trainings(project, **settings)["prior"] == 1
    settings["parameters"]["sharer"] = {"size": 2}
    assert trainings(project, **settings)["prior"] == 2


def test_a_prior_has_no_second_row_on_real_pairs(project):
    real = {"data": write_pairs(project.folder, 1), "scoring": {"protocol": "percentile"}}
    found = trainings(project, methods=["dr2", "cyclegan"], scenarios=["real"], **real)
    assert found == {"dr2": 1, "cyclegan": 2}


def test_tuning_on_validation_subjects_leaves_the_networks_as_they_are(project):
    def networks(**settings):
        return {path for path in project.planned(methods=["unet"], **settings) if "/train/" in path}

    assert networks() == networks(split="validation", n_test=5)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("LEARNS_FROM = 'still'", "Did you mean 'stills'"),
        ("COMPANIONS = ['neighbors']", "Did you mean 'neighbours'"),
        ("LEARNS_FROM = 'STILLS'.lower()", "as plain text"),
        ("MODEL_OF = 'dr'", r"mine\.py, MODEL_OF.*Did you mean 'dr2'"),
        ("MODEL_OF = 'af'", "af trains no model"),
        ("MODEL_OF = 'mine'", "mine trains no model"),
        ("MODEL_OF = 'dr2'\ndef network(): ...", "Remove its own network"),
    ],
)
def test_a_wrong_declaration_is_named(project, source, message):
    project.add_method("mine", f"{source}\ndef correct(scan): ...")
    with pytest.raises(UserError, match=message):
        project.planned(methods=["mine"])


def test_a_prior_cannot_be_given_motion(project):
    with pytest.raises(UserError, match="still images alone"):
        project.planned(methods=["v"], variants={"v": {"method": "dr2", "training": "heavy"}})


def test_no_slice_is_seen_both_moved_and_still_in_unpaired_training():
    def example(index):
        return Slice(**vars(phantom()) | {"image": phantom().image * 2**index, "name": str(index)})

    pairs = [*map(TrainingPairs(example, 5, scenario("heavy"), 0, is_unpaired=True), range(12))]
    moved = {int(pair.slice_name) for pair in pairs}
    still = {round(float(pair.reference.abs().max().log2())) for pair in pairs}
    assert sorted([*moved, *still]) == list(range(5))
    assert all(pair.motion is None and pair.given_mask is None for pair in pairs)


def test_a_run_gives_each_what_it_asks_for(project):
    for name, source in {"prior": PRIOR, "sharer": SHARER, "assisted": ASSISTED}.items():
        project.add_method(name, source)
    output = project.run(
        methods=["prior", "sharer", "assisted"],
        mask="detector",
        parameters={"detector": {"train_steps": 0}},
        undertrained=["sharer"],
    )
    for text in ("prior learnt from still images", "also got the slice on each", "(undertrained)"):
        assert text in " ".join(output.split())
    run = mocobench.Run(project.out)
    assert run.model("sharer").bias == run.model("prior").bias
    assert not run.case("light", "test-0000").scan.companions
    (curves,) = run.methods["assisted"].scenarios["light"].curves
    assert curves.validation[1] < curves.validation[0] == pytest.approx(curves.training[1][0])
    assert "figures/training_curves.pdf" in (project.out / "report.html").read_text()

    main(["merge", "out", "out", "-o", "merged"])
    merged = mocobench.Run("merged")
    assert merged.methods["assisted"].scenarios["light"].curves == [curves]
    for replay in (run.replay("assisted"), merged.replay("assisted"), run.replay("sharer")):
        assert replay.difference(replay.correct()) is None


def test_a_training_goes_without_validation_where_no_one_is_left_for_it(project):
    for person in range(2):
        write_scan(project.folder / f"scans/sub-{person}_T1w.nii", head(person))
    build_catalog(DataSettings(folder="scans", split=(1, 0, 1)), 0).save(Path("catalog.json"))
    jobs = project.planned(methods=["unet"])
    (held_out,) = next(job for job in jobs.values() if job.rule == "train").inputs["held_out"]
    assert execute._cases(jobs[held_out], {"catalog": Path("catalog.json")}) == []
