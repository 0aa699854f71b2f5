"""Evidence settles who is who, or the user does. A guess never decides a split."""

import csv
import shutil
from collections import defaultdict
from pathlib import Path

import pytest

from mocobench.data.cataloguing import build_catalog
from mocobench.data.settings import DataSettings
from mocobench.errors import UserError
from tests.scan_files import heads, write_dicom, write_fastmri, write_nifti

NAMES, NUMBERS = ("ann", "bob", "cy"), ("001", "002", "003")
# Each line files the scans of one person. {p} is the person, and {n} differs from scan to scan.
LAYOUTS = """
{p}/20190412/T2 {p}/20220130/T2
{p}/01 {p}/02
{p}_2019-04-12_T2 {p}_2022-01-30_T2
2019-04-12_{p} 2022-01-30_{p}
2019041{n}/{p} 2022013{n}/{p}
baseline/{p} month3/{p} month24/{p}
pre/{p}/T2 post/{p}/T2
test/{p} retest/{p}
still/{p} nod/{p}
t1_mprage/{p} t2_tse/{p}
T1/{p} T2/{p} FLAIR/{p}_repeat
{p}/T1 {p}/T2
{p}_T1 {p}_T2
T1_{p} T2_{p}
{p}_a {p}_b
{n}a {n}b
{p}-1 {p}-2
{p}.1 {p}.2
{p} {p}_rescan
{p}/visit1/T1 {p}/visit2/T1
visit1/{p} visit2/{p}
tp1/{p}/T1 tp2/{p}/T1
ses-a/{p} ses-b/{p}
day0_{p} day7_{p}
{p}_v1 {p}_v2
raw/{p}/study1_T2W raw/{p}/other
site1/{p}/T1 site2/{p}/T1
train/{p} test/{p}_flair
OAS1_{p}_MR1 OAS1_{p}_MR2
HC_{p}_t1 HC_{p}_t2
patient{p}/before patient{p}/after
{p}/E{n}7/T1 {p}/E{n}8/T1
{p}/axial {p}/coronal
export/{p}/5_t2_tse_tra export/{p}/6_t1_se_sag
sub-{p}1pre sub-{p}1post
""".strip().splitlines()
# Here the best guess is wrong, so the draft needs editing.
MISLEADING = ["morning/{p} evening/{p}", "{n}1_{p} {n}2_{p}", "E{n}1/{p} E{n}2/{p}"]


def paths_in(layout, people):
    """Each path with the number of its person."""
    parts = layout.split()
    return {part.format(p=p, n=n): n for n, p in enumerate(people) for part in parts}


def small(seed):
    return heads(seed, 1, (32, 32))


def groups(pairs):
    """Which items share a key."""
    found = defaultdict(set)
    for item, key in pairs:
        found[key].add(item)
    return sorted(map(sorted, found.values()))


def people_in(catalog):
    return groups((entry.files[0], entry.subject) for entry in catalog.entries)


@pytest.fixture
def stops(tmp_path, catalog_of):
    """Check that cataloguing stops, and give the rows of its draft."""

    def stops(reason="", **settings):
        with pytest.raises(UserError, match=f"(?s)Cannot tell who is who.*{reason}.*draft.csv"):
            catalog_of(**settings)
        with (tmp_path / "manifest.draft.csv").open(encoding="utf-8-sig") as file:
            return list(csv.DictReader(file))

    return stops


@pytest.fixture
def accept(tmp_path, catalog_of):
    def accept(**settings):
        (tmp_path / "manifest.draft.csv").replace(tmp_path / "manifest.csv")
        return catalog_of(**settings)

    return accept


@pytest.mark.parametrize("people", [NAMES, NUMBERS])
@pytest.mark.parametrize("layout", LAYOUTS + MISLEADING)
def test_paths_alone_give_only_a_draft(tmp_path, stops, accept, layout, people):
    truth = {f"{path}.nii": person for path, person in paths_in(layout, people).items()}
    for seed, path in enumerate(truth):
        write_nifti(tmp_path / path, small(seed))
    assert stops() == stops()
    if layout in LAYOUTS:
        assert people_in(accept(split=(1, 1, 1))) == groups(truth.items())


@pytest.mark.parametrize("people", [NAMES, NUMBERS])
@pytest.mark.parametrize("layout", LAYOUTS + MISLEADING)
@pytest.mark.parametrize("write", [write_dicom, write_fastmri])
def test_a_new_id_at_each_visit_never_parts_a_person(tmp_path, stops, write, layout, people):
    for seed, path in enumerate(paths_in(layout, people)):
        ending = ".h5" if write is write_fastmri else ""
        write(tmp_path / (path + ending), small(seed), patient=f"H77{seed}")
    stops()


def test_numbered_visits_are_not_taken_for_people(tmp_path, stops):
    for seed, path in enumerate(paths_in("{p}1 {p}2", NAMES)):
        write_dicom(tmp_path / path, small(seed), patient=f"H77{seed}")
    stops("paths or IDs are alike")


@pytest.mark.parametrize(
    "people",
    [
        [["sub-01/ses-1/anat/sub-01_T1w.nii", "sub-01/ses-2/x.nii"], ["sub-02/anat/sub-02.nii"]],
        [["a/sub-1_T1w.nii", "b/SUB-01_T1w.nii"], ["a/sub-10_T1w.nii"]],
        [["IXI002-Guys-0828-T2.nii", "T1/IXI002-Guys-0828-T1.nii"], ["IXI012-HH-1-T2.nii"]],
    ],
)
def test_standard_names_settle_it(tmp_path, catalog_of, people):
    for seed, path in enumerate(path for paths in people for path in paths):
        write_nifti(tmp_path / path, small(seed))
    assert people_in(catalog_of()) == sorted(map(sorted, people))


@pytest.mark.parametrize(("path", "seed"), [("sub-0/sub-1_T1w", 9), ("extra", 9), ("sub-3", 1)])
def test_bids_names_that_disagree_or_leave_a_scan_out_do_not(three_people, stops, path, seed):
    write_nifti(three_people / f"{path}.nii.gz", heads(seed, 8, (32, 32)))
    stops()


def write_export(folder, layout, **tags):
    """Two visits of three people. In `layout` and `tags`, {v} is the visit."""
    for seed in range(6):
        keys = {"p": NAMES[seed // 2], "n": seed // 2, "v": seed}
        filled = {tag: value.format(**keys) for tag, value in tags.items()}
        series = write_dicom(folder / "scratch", small(seed), **filled)
        (folder / layout.format(**keys)).parent.mkdir(parents=True, exist_ok=True)
        (series / "IM0").rename(folder / layout.format(**keys))
    names = [layout.format(p=NAMES[seed // 2], v=seed) for seed in range(6)]
    return sorted([names[:2], names[2:4], names[4:]])


REAL = {"PatientName": "Doe^{p}", "PatientBirthDate": "197{n}0314"}
ANONYMOUS = {"PatientName": "Anonymous", "PatientBirthDate": "19000101"}


@pytest.mark.parametrize(
    ("layout", "tags"),
    [
        ("{p}/visit{v}/IM", {"PatientID": "H{n}"}),
        ("{p}/{v}_t2_tse/IM", {"PatientID": "H{n}"} | ANONYMOUS),
        ("{p}/visit{v}/IM", {"PatientID": "H{v}"} | REAL),
        ("IM{v}", {"PatientID": "H{v}"} | REAL),
        ("IM{v}", {"PatientID": "", "PatientName": "Doe^{p}"}),
        ("E{v}/IM", {"PatientID": "H{v}", "PatientBirthDate": "197{n}0314"}),
        ("sub-{p}/ses-{v}/IM", {"PatientID": "H{v}"} | ANONYMOUS),
    ],
)
def test_headers_that_agree_with_paths_settle_it(tmp_path, catalog_of, layout, tags):
    truth = write_export(tmp_path, layout, **tags)
    assert people_in(catalog_of()) == truth


@pytest.mark.parametrize(
    ("layout", "tags"),
    [
        ("{p}/visit{v}/IM", {"PatientID": "H{v}"} | ANONYMOUS),
        (
            "{p}/{v}/IM",
            {"PatientID": "H{v}", "PatientName": "H{v}", "PatientBirthDate": "197{v}0314"},
        ),
        ("{p}/visit{v}/IM", {"PatientID": "4711"}),
        ("{p}/visit{v}/IM", {"PatientID": "ANON"} | ANONYMOUS),
        ("IM{v}", {"PatientID": "4711"} | REAL),
        ("IM{v}", {"PatientID": "H{n}"} | ANONYMOUS),
        ("series{v}/IM", {"PatientID": "{p}_v{v}"}),
        ("sub-{v}/IM", {"PatientID": "H{n}"}),
    ],
)
def test_other_exports_get_a_draft(tmp_path, stops, accept, layout, tags):
    truth = write_export(tmp_path, layout, **tags)
    stops()
    assert people_in(accept()) == truth


def test_fastmri_files_go_by_their_patient_id_in_any_folders(tmp_path, catalog_of):
    names = [f"batch/{folder}/file_brain_AXT2_200_{n}.h5" for n, folder in enumerate("aab")]
    for seed, (name, patient) in enumerate(zip(names, ["f00d", "beef", "f00d"], strict=True)):
        write_fastmri(tmp_path / name, small(seed), patient=patient)
    assert people_in(catalog_of()) == [[names[0], names[2]], [names[1]]]


@pytest.fixture
def unsettled(tmp_path):
    for seed, path in enumerate(paths_in("{p}/T1.nii {p}/T2.nii", NAMES)):
        write_nifti(tmp_path / path, heads(seed, 4, (32, 32)))
    return tmp_path


@pytest.mark.parametrize(
    "labels", [("Ann Lee", " ann  lee"), ("sub-1", "SUB_01"), ("7", "007"), ("Zoë", "zoe")]
)
def test_labels_that_are_typed_two_ways_are_one_person(unsettled, catalog_of, labels):
    text = "file,subject\nann/T1.nii,{}\nann/T2.nii,{}\nbob,sub-10".format(*labels)
    (unsettled / "manifest.csv").write_text(text, encoding="utf-8")
    assert people_in(catalog_of()) == [["ann/T1.nii", "ann/T2.nii"], ["bob/T1.nii", "bob/T2.nii"]]


@pytest.mark.parametrize("label", ["?", "n/a", "#REF!"])
def test_a_label_that_says_nothing_is_none(unsettled, catalog_of, label):
    (unsettled / "manifest.csv").write_text(f"file,subject\nann,a\nbob,{label}")
    with pytest.raises(UserError, match="none for bob"):
        catalog_of()


def test_a_manifest_without_subjects_settles_nothing_and_is_kept(unsettled, stops, accept):
    text = "file,split,slices,contrast\nann/T1.nii,train,1-2,pd\nann/T2.nii,test\n"
    (unsettled / "manifest.csv").write_text(text)
    first, _ = stops()
    assert list(first.values()) == ["ann/T1.nii", "person1", "train", "1 2", "PD"]
    assert (unsettled / "manifest.csv").read_text() == text
    with pytest.raises(UserError, match=r"'person1' in train \(line 2\) and test"):
        accept()


def test_an_edited_draft_is_kept_and_has_no_effect(unsettled, stops):
    stops()
    (unsettled / "manifest.draft.csv").write_text("file,subject\nann,mine\n")
    assert stops() == [{"file": "ann", "subject": "mine"}]


def test_the_draft_serves_other_contrasts_too(unsettled, stops, accept):
    stops(contrasts=["T2"])
    assert len(accept(contrasts=["T1"]).entries) == 3


def test_the_draft_holds_no_formula_and_reads_back(tmp_path, stops, accept):
    names = ["=1+1.nii", "+b.nii", "-c.nii", "@d.nii", " e.nii", 'é, "f";.nii', "G.nii", "g.nii"]
    for seed, name in enumerate(names):
        write_nifti(tmp_path / name, small(seed))
    assert not [cell for row in stops() for cell in row.values() if cell.startswith(tuple("=+-@"))]
    assert {entry.files[0] for entry in accept().entries} == set(names)


def test_a_read_only_folder_gets_its_draft_elsewhere(unsettled, tmp_path_factory, monkeypatch):
    def open_read_only(path, mode="r", *args, real=Path.open, **options):
        if path.is_relative_to(unsettled) and "r" not in mode:
            raise PermissionError(path)
        return real(path, mode, *args, **options)

    monkeypatch.setattr(Path, "open", open_read_only)
    draft = tmp_path_factory.mktemp("out") / "new/manifest.draft.csv"
    with pytest.raises(UserError, match=f'manifest: "{draft}"'):
        build_catalog(DataSettings(folder=unsettled), 0, draft.parent)
    catalog = build_catalog(DataSettings(folder=unsettled, manifest=draft), 0)
    assert catalog.subjects == {"train": 1, "validation": 1, "test": 1}


def test_open_ms_is_known_under_any_names(tmp_path, catalog_of, real_data):
    sources = ["01/study1_T2W", "03/study1_T2W", "01/study2_T2W"]
    for name, source in zip("abc", sources, strict=True):
        shutil.copy(real_data / f"open-ms/patient{source}.nii.gz", tmp_path / f"{name}.nii.gz")
    assert people_in(catalog_of()) == [["a.nii.gz", "c.nii.gz"], ["b.nii.gz"]]
