"""Folds, and training on other data."""

import shutil
from collections import Counter

import pytest

from mocobench.data.cataloguing import build_catalog, refuse_shared_people
from mocobench.data.settings import DataSettings
from mocobench.data.splits import Division, split_in_folds
from mocobench.errors import UserError
from tests.scan_files import heads, write_dicom, write_nifti


def catalog(folder, *division, **more):
    return build_catalog(DataSettings(folder=folder), 0, division=Division(*division, **more))


def write_people(folder, labels, seed=0):
    for number, label in enumerate(labels, seed):
        write_nifti(folder / f"sub-{label}_T2w.nii", heads(number, 8, (32, 32)))
    return folder


@pytest.mark.parametrize(("people", "folds"), [(4, 2), (7, 3), (18, 5), (5, 5)])
def test_every_subject_is_tested_in_one_fold_and_each_fold_has_all_splits(people, folds):
    splits = split_in_folds(dict.fromkeys(map(str, range(people))), (4, 1, 1), people, folds)
    tested = Counter(name for fold in splits for name in fold if fold[name] == "test")
    assert (len(tested), max(tested.values())) == (people, 1)
    assert [len(set(fold.values())) for fold in splits] == [3] * folds


def test_each_case_belongs_to_a_fold_that_has_not_trained_on_its_subject(tmp_path):
    whole = catalog(write_people(tmp_path, "1234567"), folds=3, tests_all=True)
    assert whole.count("test", 2) == 7
    for split, count in (("test", 7), ("validation", whole.count("validation", 2))):
        for case in (f"{split}-{number:04d}" for number in range(count)):
            part, _, index = whole.locate(case)
            subject = part.order(split)[index][0].subject
            assert whole.folds[whole.fold_of(case, subject)][subject] == split
    assert len({entry.subject for entry, _ in whole.order("test")[:7]}) == 7


def test_folds_that_cannot_be_had_are_refused(tmp_path):
    with pytest.raises(UserError, match="3 subjects are too few for 4 folds"):
        catalog(write_people(tmp_path, "123"), folds=4)
    (tmp_path / "manifest.csv").write_text("file,split\nsub-1_T2w.nii,test\nsub-2_T2w.nii,")
    with pytest.raises(UserError, match="The manifest fixes splits"):
        catalog(tmp_path, folds=2)


def shared(folder):
    tested, training = catalog(folder / "a", "testing"), catalog(folder / "b", "training")
    assert tested.subjects["train"] == training.subjects["test"] == 0
    refuse_shared_people(training, tested)


def test_two_studies_may_both_have_a_first_subject(tmp_path):
    write_people(tmp_path / "a", ["01"])
    write_people(tmp_path / "b", ["01", "02"], seed=5)
    shared(tmp_path)


@pytest.mark.parametrize("sign", ["copy", "label", "header"])
def test_a_person_in_both_folders_is_refused(tmp_path, sign):
    if sign == "header":
        for seed, (place, name) in enumerate(
            {"a/x": "Doe^Jo", "b/y": "Jo^Doe", "b/z": "Roe^Al"}.items()
        ):
            born = "19700101" if "Doe" in name else "19810203"
            tags = {"PatientName": name, "PatientBirthDate": born}
            write_dicom(tmp_path / place, heads(seed), patient=f"p{seed}", **tags)
    else:
        write_people(tmp_path / "a", ["000103"])
        write_people(tmp_path / "b", ["000103" if sign == "label" else "01", "02"], seed=5)
    if sign == "copy":
        shutil.copy(tmp_path / "a/sub-000103_T2w.nii", tmp_path / "b/sub-01_T1w.nii")
    with pytest.raises(UserError, match="show people who are tested too"):
        shared(tmp_path)
