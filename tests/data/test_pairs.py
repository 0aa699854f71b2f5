import shutil

import numpy as np
import pytest

from mocobench.data.cataloguing import build_catalog
from mocobench.data.pair_names import pairs_by_name
from mocobench.data.settings import DataSettings
from mocobench.data.splits import Division
from mocobench.errors import UserError
from mocobench.tracks.real_pairs import real_case
from mocobench.tracks.simulated.scenario import Scenario
from mocobench.tracks.training_pairs import TrainingPairs
from tests.helpers import psnr
from tests.pair_files import SPACING, ghosted, head, write_pairs, write_scan
from tests.scan_files import receive, write_dicom
from tests.scanner_files import spin_echo, write_mrd


def paired(folder, **settings):
    defaults = {"folder": folder, "matrix": 96, "split": (0, 0, 1)}
    return build_catalog(DataSettings(**defaults | settings), 0, division=Division(pairs=True))


def files_of_pairs(catalog):
    files = {entry.name: entry.files[0] for entry in catalog.entries}
    return {entry.files[0]: files[entry.still] for entry in catalog.entries if entry.still}


def test_public_sets_names_give_the_pairs():
    art, mprage = "s/sub-1_acq-{}_T1w.nii.gz", "sub-01_acq-mpragepmc{}_rec-{}_run-0{}_T1w.nii"
    stills = [
        art.format("standard"),
        mprage.format("off", "wore", 1),
        mprage.format("on", "wre", 1),
    ]
    expected = {art.format("headmotion1"): stills[0], art.format("headmotion2"): stills[0]}
    expected |= {
        mprage.format("off", "wore", 2): stills[1],
        mprage.format("on", "wre", 3): stills[1],
    }
    expected["other/sub-2_acq-headmotion1_T1w.nii.gz"] = ""
    assert pairs_by_name([*stills, *expected, "sub-3_run-02_T1w.nii"]) == expected


def test_a_moving_scan_is_never_ground_truth_for_a_simulation(tmp_path, catalog_of):
    write_pairs(tmp_path, 2)
    catalog = catalog_of()
    assert ["standard" in entry.files[0] for entry in catalog.entries] == [True, True]
    assert "It holds real motion" in catalog.notes[0]
    with_pairs = paired(tmp_path)
    assert with_pairs.order("test") == catalog.order("test")


def test_the_scan_is_left_as_it_is_and_the_reference_is_brought_onto_it(tmp_path):
    catalog = paired(write_pairs(tmp_path, 1))
    (_, number), pose = (
        catalog.order("test", moving=True)[0],
        {"degrees": (3, 0, 0), "mm": (0, 4, -3)},
    )
    case, moving = real_case(catalog, "test", 0), ghosted(0, 0.5, **pose)[number]
    assert case.motion is None
    assert case.scan.holds_magnitudes
    assert abs(case.scan.image().abs().numpy() - moving / moving.max()).max() < 1e-5
    true = case.reference.new_tensor(head(0, **pose)[number] / moving.max())
    assert psnr(case.reference, true) > psnr(case.scan.image(), true) + 8


def test_only_the_head_that_both_scans_show_is_scored_and_learnt_from(tmp_path):
    still, moving = head(0), ghosted(0, 0.3)
    still[:, :28], moving[:, :, :28] = 0, 0
    write_scan(tmp_path / "sub-0_acq-standard_T1w.nii", still)
    write_scan(tmp_path / "sub-0_acq-headmotion1_T1w.nii", moving)
    case = real_case(paired(tmp_path), "test", 0)
    inside = case.labels["head"]
    assert inside[35:70, 35:70].all()
    assert not inside[:26].any()
    assert not inside[:, :26].any()
    assert not case.labels["background"][20:26, 40:56].any()
    target = TrainingPairs(lambda _: case, 1, Scenario(trajectory="real"), 0)(0).reference
    assert (target == case.reference)[inside].all()
    assert (target == case.scan.image().abs())[20:26, 40:56].all()


def test_raw_pairs_keep_their_coils_and_order_and_may_be_undersampled(tmp_path):
    for name, mm, lines in (("a", 0, None), ("b", 4, np.union1d(range(0, 96, 2), range(36, 60)))):
        kspace = receive(head(0, mm=(0, mm, 0), shape=(3, 96, 96)), 4, (192, 96))
        write_mrd(tmp_path / f"{name}.h5", spin_echo(kspace, 4, lines), (192, 96), (96, 96))
    (tmp_path / "manifest.csv").write_text("file,subject,reference\nb.h5,ann,a.h5")
    case = real_case(paired(tmp_path), "test", 0)
    assert case.scan.kspace.shape == (4, 96, 96)
    assert (case.scan.order_known, case.scan.shots.max(), case.scan.measured.sum()) == (True, 3, 60)
    assert not case.scan.holds_magnitudes
    assert psnr(case.scan.image(), case.reference) > 25


def test_a_manifest_pairs_dicom_series_and_rates_them(tmp_path):
    for name, images in {"still": head(0), "nod": ghosted(0)}.items():
        write_dicom(tmp_path / name, images, spacing=SPACING[1:])
    text = 'File;Subject;Reference;Rating\r\nnod;ann;.\\Still\\;"2,5"\r\n'
    (tmp_path / "manifest.csv").write_text(text, "utf-8-sig")
    catalog = paired(tmp_path)
    assert files_of_pairs(catalog) == {"nod/IM0": "still/IM0"}
    assert [entry.rating for entry in catalog.entries] == [2.5, None]


def test_a_lesion_mask_of_the_still_scan_follows_it(tmp_path):
    mask = np.zeros_like(head(0))
    mask[:, 40:44, 50:54] = 1
    for name, images in {"a": head(0), "b": ghosted(0, mm=(0, 6, 0)), "m": mask}.items():
        write_scan(tmp_path / f"{name}.nii", images)
    (tmp_path / "manifest.csv").write_text(
        "file,subject,reference,lesion_mask\nb.nii,x,a.nii\na.nii,x,,m.nii"
    )
    lesions = real_case(paired(tmp_path), "test", 0).labels["lesions"]
    assert lesions[37:41, 50:54].sum() == lesions.sum() == 16


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a.nii,x,missing.nii", "line 2: missing.nii is no scan here"),
        ("a.nii,x,a.nii", "No scan has a still one"),
        ("a.nii,x,b.nii\nb.nii,x,c.nii", "a.nii: Its reference is b.nii.*reference itself"),
        ("a.nii,x,b.nii\nb.nii,y,", "a.nii and its reference b.nii are of two subjects"),
        ("a.nii,x,\nb.nii,x,n/a", "No scan has a still one"),
        ("a.nii,x,b.nii,good", "line 2: The rating 'good' is no number"),
    ],
)
def test_a_faulty_pair_is_named(tmp_path, rows, message):
    for number, name in enumerate("abc"):
        write_scan(tmp_path / f"{name}.nii", ghosted(0, number))
    (tmp_path / "manifest.csv").write_text(f"file,subject,reference,rating\n{rows}")
    with pytest.raises(UserError, match=message):
        paired(tmp_path)


def test_a_draft_manifest_keeps_the_pairs_and_serves_as_it_is(tmp_path):
    for name, images in {"x1": ghosted(0), "y2": head(0), "z3": ghosted(1), "w4": head(1)}.items():
        write_scan(tmp_path / f"{name}.nii", images)
    (tmp_path / "manifest.csv").write_text("file,reference\nx1.nii,y2.nii\nz3.nii,w4.nii")
    with pytest.raises(UserError, match="Cannot tell who is who"):
        paired(tmp_path)
    shutil.move(tmp_path / "manifest.draft.csv", tmp_path / "manifest.csv")
    catalog = paired(tmp_path)
    assert files_of_pairs(catalog) == {"x1.nii": "y2.nii", "z3.nii": "w4.nii"}
    assert catalog.subjects["test"] == 2


def test_a_pair_of_two_people_is_called_doubtful_under_the_table(tmp_path):
    write_scan(write_pairs(tmp_path, 2) / "sub-1/anat/sub-1_acq-standard_T1w.nii.gz", head(7))
    catalog = paired(tmp_path)
    assert "In 1 of 2 pairs, the scans are hardly alike" in catalog.description
    assert "sub-1" in catalog.notes[-1]
    assert "sub-" not in catalog.description


def test_no_real_pair_is_scored_twice_and_people_without_one_only_train(tmp_path):
    write_scan(write_pairs(tmp_path, 2) / "sub-5_acq-standard_T1w.nii", head(5))
    write_scan(tmp_path / "sub-6_acq-headmotion1_T1w.nii", ghosted(6))
    catalog = paired(tmp_path)
    assert catalog.subjects == {"train": 1, "validation": 0, "test": 2}
    assert catalog.count("test", 500) == len(catalog.order("test", moving=True)) == 6
    assert "has no still scan" in catalog.notes[0]
    with pytest.raises(UserError, match="no real pair for train"):
        catalog.count("train", 5, moving=True)
