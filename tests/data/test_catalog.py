import hashlib
import shutil
import subprocess
import sys
from collections import Counter

import nibabel
import numpy as np
import pytest

from mocobench.data.catalog import Catalog
from mocobench.data.naming import contrast_name
from mocobench.data.prepare import prepare_slices
from mocobench.data.settings import SPLITS
from mocobench.data.splits import split_subjects
from tests.scan_files import heads, write_nifti


@pytest.mark.parametrize(
    ("count", "shares", "expected"),
    [
        (300, (4, 1, 1), [200, 50, 50]),
        (6, (3, 1, 2), [3, 1, 2]),
        (3, (4, 1, 1), [1, 1, 1]),
        (100, (0.7, 0.1, 0.2), [70, 10, 20]),
        (2, (0, 0, 1), [0, 0, 2]),
    ],
)
def test_splits_have_their_shares(count, shares, expected):
    counts = Counter(split_subjects(dict.fromkeys(map(str, range(count))), shares, 0).values())
    assert [counts[split] for split in SPLITS] == expected


def test_no_subject_is_in_two_splits(three_people, catalog_of):
    tested = set()
    for seed in range(6):
        entries = catalog_of(seed, split=(4, 1, 1)).entries
        places = {(entry.files[0].split("/")[0], entry.split) for entry in entries}
        assert sorted(split for _, split in places) == sorted(SPLITS)
        tested |= {person for person, split in places if split == "test"}
    assert len(tested) > 1


def test_contrasts_have_one_spelling():
    typed = ["AXT2", "t2w", "AXT1PRE", "AXT1POST", "T2_FLAIR", "CORPDFS_FBK", "swi"]
    assert list(map(contrast_name, typed)) == ["T2", "T2", "T1", "T1POST", "FLAIR", "PD", "SWI"]


def test_slices_go_round_subjects_then_scans(three_people, catalog_of):
    catalog = catalog_of()
    order = catalog.order("test")
    assert len({entry.subject for entry, _ in order[:3]}) == 3
    assert len({entry.name for entry, _ in order[:6]}) == 6
    assert len({(entry.name, number) for entry, number in order}) == catalog.available("test") == 18
    assert {number for _, number in order} == {3, 4, 5}


def test_an_index_is_one_slice_whatever_else_is_asked(three_people, catalog_of):
    catalog = catalog_of()
    together = dict(prepare_slices(catalog, "test", range(18)))
    assert len({prepared.name for prepared in together.values()}) == 18
    for index, alone in prepare_slices(catalog, "test", [11, 2]):
        np.testing.assert_array_equal(alone.image, together[index].image)


def test_slice_choices(three_people, catalog_of):
    assert catalog_of(height=(0, 1), slices_per_scan=2).entries[0].slices == [2, 6]
    entries = catalog_of(slice_choice="paper", split=(1, 1, 1)).entries
    chosen = {entry.split: entry.slices for entry in entries}
    assert chosen == {"train": [1], "validation": [1], "test": [0]}


def test_names_reveal_no_one_and_survive_renaming(tmp_path, catalog_of):
    path = write_nifti(tmp_path / "Jane Doe.nii", heads())
    before = catalog_of()
    ((_, prepared),) = prepare_slices(before, "test", [0])
    public = [prepared.name, prepared.subject, before.description, *before.checksums]
    assert "doe" not in " ".join(public).lower()
    assert list(before.checksums.values()) == [hashlib.sha256(path.read_bytes()).hexdigest()]
    path.rename(tmp_path / "other.nii")
    assert catalog_of().checksums == before.checksums


def test_whatever_is_left_out_is_noted(three_people, catalog_of):
    folder = three_people
    (folder / "notes.txt").write_text("scanned on Monday")
    shutil.copy(folder / "sub-0/anat/sub-0_T2w.nii.gz", folder / "twin_T2.nii.gz")
    write_nifti(folder / "sub-0/brainmask.nii", heads())
    nibabel.Nifti1Image(np.ones((32, 32, 4, 3)), np.eye(4)).to_filename(folder / "many.nii")
    catalog = catalog_of(contrasts=["t2w"])
    assert [entry.contrast for entry in catalog.entries] == ["T2"] * 3
    for name in ("notes.txt", "twin_T2", "brainmask", "many.nii", "sub-1_T1w"):
        assert any(name in note for note in catalog.notes)


def test_untidy_folders_just_work(tmp_path, catalog_of):
    folder = tmp_path / "Études [cérébrales]"
    write_nifti(folder / "deep/er/a.nii.gz", heads()).rename(folder / "deep/er/SUB-1 B.NII.GZ")
    (folder / ".DS_Store").write_bytes(b"\0")
    (folder / "deep/._a.nii.gz").write_bytes(b"\0")
    (folder / "deep/loop").symlink_to(folder)
    write_nifti(tmp_path / "elsewhere/sub-2.nii", heads(1))
    (folder / "linked").symlink_to(tmp_path / "elsewhere")
    files = [entry.files for entry in catalog_of(folder=folder).entries]
    assert files == [["deep/er/SUB-1 B.NII.GZ"], ["linked/sub-2.nii"]]


def test_a_catalog_is_loaded_as_saved_and_without_heavy_libraries(three_people, catalog_of):
    catalog, path = catalog_of(), three_people / "catalog.json"
    catalog.save(path)
    assert Catalog.load(path) == catalog
    code = (
        "import sys, mocobench.data.catalog, mocobench.data.inventory;"
        "sys.exit(bool({'torch', 'numpy', 'pydicom', 'pooch'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_open_ms_is_recognised_in_a_users_folder(catalog_of, real_data):
    catalog = catalog_of(folder=real_data / "open-ms", split=(3, 1, 2))
    assert catalog.subjects == {"train": 3, "validation": 1, "test": 2}
    assert len(catalog.entries) == 18
    assert "Ljubljana" in catalog.description
    assert any("patient03/study2_T1W" in note and "ghosts" in note for note in catalog.notes)
