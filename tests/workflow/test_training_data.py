"""What each network learns from: real pairs, folds, other folders, and other runs."""

import json
from pathlib import Path

import h5py
import pytest
import torch
from safetensors.torch import save_file

import mocobench
from mocobench.cli import main
from mocobench.errors import UserError
from mocobench.plugins.declaration import read_method
from mocobench.plugins.discovery import find_method
from tests.pair_files import write_pairs
from tests.scan_files import heads, write_fastmri

# Its weights say whom it saw and how they moved, and it refuses nobody, so a leak would show.
WITNESS = """
import torch

def network():
    model = torch.nn.Module()
    for name, size in {"people": 24, "turn": 1, "trainings": 1}.items():
        model.register_buffer(name, torch.zeros(size, dtype=torch.float64))
    return model

def train(model, training, *, train_steps: int = 24):
    for number in range(train_steps):
        pair = training.pair(number)
        model.people[number] = 0 if "phantom" in pair.subject else int(pair.subject[1:], 16)
        turn = -1 if pair.motion is None else float(pair.motion.poses[:, 0].abs().max())
        model.turn[0] = max(turn, model.turn[0]) if number else turn
    model.trainings += 1

def correct(scan, model, *, gain: float = 1.0):
    return scan.image() * gain * (1 + model.people.sum() % 97 / 1000)
"""
REAL = {"scenarios": ["real"], "scoring": {"protocol": "percentile"}}


def seen(model):
    return {f"s{int(number):08x}" for number in model.people}


def test_real_pairs_in_folds(project):
    project.add_method("witness", WITNESS)
    folder = write_pairs(project.folder / "pairs")
    ratings = (f"sub-{n}_acq-headmotion1_T1w\t{n // 2 + 2}" for n in range(4))
    (folder / "derivatives").mkdir()
    (folder / "derivatives/scores.tsv").write_text("\n".join(["bids_name\tscore", *ratings]))
    output = project.run(
        data="pairs",
        folds=2,
        methods=["witness", "rigid", "tuned"],
        variants={"tuned": {"method": "blur", "sweep": {"sigma": [0.5, 9]}, "select": "mae"}},
        extra_metrics=["snr"],
        **REAL,
    )
    run = mocobench.Run(project.out)
    assert list(run.methods) == ["corrupted", "blur", "witness", "witness(real)", "rigid", "tuned"]
    assert len(run.cases) == run.scores["subject"].nunique() == 4
    assert set(run.rows_of("rigid")["reason"]) == {
        "it needs raw k-space, and the scan holds only magnitudes"
    }
    assert run.record.detector is None
    assert [f.parameters for f in run.methods["tuned"].scenarios["real"].folds] == [
        {"sigma": 0.5}
    ] * 2
    for row, is_real in {"witness": False, "witness(real)": True}.items():
        for case in run.rows_of(row).itertuples():
            replay = run.replay(row, "real", case.case)
            assert replay.difference(replay.correct()) is None
            assert seen(replay.model) == seen(run.model(row, fold=case.fold))
            assert len(seen(replay.model) - {case.subject}) == len(seen(replay.model)) == 1
            assert (replay.model.turn < 0) == is_real
    for text in ("trained on real pairs", "one of 2 folds", "4 of 4", "(4 scans)"):
        assert text in output
    assert "sub-" not in (project.out / "report.html").read_text()

    case = run.rows_of("corrupted").iloc[0]
    slices, name = Path("slices.csv"), json.loads((run.training_catalog).read_text())["entries"]
    moving = next(folder / e["files"][0] for e in name if case["slice"].startswith(e["name"]))
    still = str(moving).replace("headmotion1", "standard")
    main(["score", str(moving), "--reference", still, "--metrics", "mae", "-o", str(slices)])
    own = slices.read_text().splitlines()[1 + int(case["slice"][-3:])]
    assert float(own.split(",")[1]) == pytest.approx(case["mae"], rel=1e-3)
    with pytest.raises(SystemExit, match="every person is tested"):
        main(["export", "out", "-o", "cases", "--training", "1"])


def test_other_data_other_motion_and_other_weights(project):
    project.add_method("witness", WITNESS)
    write_pairs(project.folder / "images", 3)
    for number in range(3):
        write_fastmri(
            f"raw/{number}.h5", heads(number), patient=f"{number}xyz"[::-1] * (number + 1)
        )
    start = {"people": torch.zeros(24), "turn": torch.zeros(1), "trainings": torch.tensor([5.0])}
    save_file({name: x.bfloat16() for name, x in start.items()}, "start.safetensors")
    variants = {
        "gentle": {"method": "witness", "training": {"rotation": 1}},
        "warm": {"method": "witness", "weights": "start.safetensors"},
    }
    output = project.run(
        data="images", train_data="raw", methods=["witness", *variants], variants=variants, n_test=3
    )
    run = mocobench.Run(project.out)
    models = {row: run.model(row) for row in run.methods}
    assert run.scores["subject"].nunique() == 3
    assert not seen(models["witness"]) & set(run.scores["subject"])
    assert run.scores.groupby("case")["case_id"].nunique().max() == 1
    assert models["gentle"].turn <= 1 < 5 < models["witness"].turn
    assert (models["warm"].trainings, models["witness"].trainings) == (6, 1)
    for text in ("other data: Real fastMRI-style", "(gentle): 5 to 19", "warm (pretrained)"):
        assert text in " ".join(output.split())

    Path("out").rename("lender")
    borrowing = {"lent": {"method": "witness", "run": "lender", "row": "warm"}}
    assert "lent (borrowed)" in project.run(methods=["lent"], variants=borrowing)
    assert mocobench.Run(project.out).model("lent").trainings == 6
    weights = mocobench.Run("lender").model_path("witness", "light")
    borrowing["warm"] = {"method": "witness", "weights": str(weights)}
    testing_all = {"data": "raw", "train_data": "phantom", "variants": borrowing}
    project.run(methods=list(borrowing), fails=True, **testing_all)
    assert project.scores()["reason"].str.contains("people who are tested here").all()


def test_exported_training_pairs_of_real_motion_are_real(project):
    write_pairs(project.folder / "pairs", 3)
    project.run(data="pairs", n_test=100, **REAL)
    assert len(mocobench.Run("out").cases) == 3
    main(["export", "out", "-o", "cases", "--training", "1"])
    with (
        h5py.File("cases/real/test-0000.h5") as case,
        h5py.File("cases/real/training/train-0000.h5") as pair,
    ):
        assert set(pair) - set(case) == {"reference"}
        assert abs(pair["reference"][()] - pair["image"][()]).max() > 0.01


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (REAL, "Add data=FOLDER"),
        ({"scenarios": ["real"], "data": "."}, "which the paper's protocol ignores"),
        ({"train_data": "absent"}, "train_data: .*absent does not exist"),
        ({"folds": 1}, "folds is 1"),
        ({"variants": {"v": {"method": "af", "training": "heavy"}}}, "af has no network"),
        ({"variants": {"v": {"method": "unet", "training": "hevy"}}}, "Did you mean 'heavy'"),
        ({"variants": {"v": {"method": "unet", "training": {"rotaton": 1}}}}, "mean 'rotation'"),
        ({"variants": {"v": {"method": "unet", "weights": "a.pt"}}}, "Pickles are not loaded"),
        ({"variants": {"v": {"method": "unet", "run": "absent"}}}, "absent/run.json is missing"),
        ({"variants": {"v": {"method": "unet", "row": "x"}}}, "give `run` too"),
    ],
)
def test_what_cannot_be_had_is_refused_before_any_job(project, settings, message):
    Path("a.pt").touch()
    with pytest.raises(UserError, match=message):
        project.planned(methods=list(settings.get("variants", ["unet"])), **settings)


def test_a_borrowed_network_keeps_its_parameters_and_needs_no_training(project, released):
    def jobs(**parameters):
        variants = {"v": {"method": "unet", "run": str(released), "parameters": parameters}}
        return {job.rule: job for job in project.planned(methods=["v"], variants=variants).values()}

    assert "train" not in jobs()
    (lent,) = mocobench.Run(released).methods["unet"].candidates
    defaults = read_method(find_method("unet")).resolve({})  # It has gained parameters since.
    assert jobs()["correct"].recipe["candidates"] == [defaults | lent]
    with pytest.raises(UserError, match="cannot set channels"):
        jobs(channels=64)
