import pytest

from mocobench.errors import UserError
from tests.scan_files import heads, write_dicom

CLEAN = """file,subject,split,slices
sub-0/anat/sub-0_T1w.nii.gz,Zoë,test,1 4-5
sub-1/anat/sub-1_T1w.nii.gz,Zoë,,2
sub-2,Bob,train,
"""


@pytest.fixture
def read(three_people, catalog_of):
    def read(text, encoding="utf-8"):
        (three_people / "manifest.csv").write_bytes(text.encode(encoding))
        return catalog_of(split=(1, 0, 1))

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.upper(),
        CLEAN.replace("\n", ",remarks\n"),
        CLEAN.replace("Zoë", "Zoë\u200b", 1),
        CLEAN.replace("Zoë", "zoe\u0308", 1),
        CLEAN.replace("/", "\\"),
        "\n,,,\n" + CLEAN.replace("\n", ",,\n\n"),
        CLEAN.replace("1 4-5", '"1, 4, 5"').replace(",2\n", ",2.0\n"),
    ],
)
def test_a_manifest_reads_the_same_however_it_was_saved(read, text):
    catalog = read(text)
    found = [(entry.split, entry.slices) for entry in catalog.entries]
    assert found == [("test", [1, 4, 5]), ("test", [2])] + [("train", [3, 4, 5])] * 2
    assert catalog.subjects == {"train": 1, "validation": 0, "test": 1}
    assert any("sub-0_T2w" in note and "does not list" in note for note in catalog.notes)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("subject", "subjcet", "line 1: Unknown column 'subjcet'. Did you mean 'subject'"),
        ("file,", "My scans\nfile,", "line 1: The first row must name the columns"),
        ("train", "trian", "line 4: Unknown split 'trian'"),
        ("4-5", "04-May", "line 2: Cannot read the slices"),
        ("4-5", "4-99999999999", "line 2: Cannot read the slices"),
        ("1 4-5", "1,4", "line 2: A cell has no column name"),
        ("4-5", "8", "slice 8, but its slices are 0 to 7"),
        ("Zoë,,", "Zoë,train,", r"test \(line 2\) and train \(line 3\)"),
        ("sub-2", "sub-9", "line 4: sub-9 is no scan here"),
        ("sub-2", "sub-1", "line 4: sub-1 is also on line 3"),
        ("Bob", "", "none for sub-2"),
    ],
)
def test_a_faulty_manifest_gets_its_cause(read, old, new, message):
    with pytest.raises(UserError, match=message):
        read(CLEAN.replace(old, new))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_named(read, encoding):
    with pytest.raises(UserError, match="CSV UTF-8"):
        read(CLEAN, encoding)


def test_an_ignored_column_is_noted(read):
    assert any("column 'patient'" in note for note in read("file,patient\nsub-0,a\nsub-1,b").notes)


def test_one_file_stands_for_its_dicom_series(tmp_path, catalog_of):
    for seed in range(2):
        write_dicom(tmp_path / f"series{seed}", heads(seed))
    (tmp_path / "manifest.csv").write_text(f"file,contrast\n{tmp_path}/series1/IM2,flair\n")
    (entry,) = catalog_of().entries
    assert (len(entry.files), entry.contrast) == (4, "FLAIR")
