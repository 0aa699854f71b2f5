"""Bad input gets one message, which names the files and the remedy."""

import h5py
import nibabel
import numpy as np
import pytest

from mocobench.errors import UserError
from tests.scan_files import heads, write_dicom, write_enhanced_dicom, write_fastmri, write_nifti


def cut_short(path, kept=0.6):
    content = path.read_bytes()
    path.write_bytes(content[: int(len(content) * kept)])


def faults(catalog_of):
    """Each line of the message, by the name that it starts with."""
    with pytest.raises(UserError) as caught:
        catalog_of()
    return dict(line[2:].split(": ", 1) for line in str(caught.value).splitlines()[1:])


def test_every_bad_raw_file_is_named_at_once(tmp_path, catalog_of):
    write_fastmri(tmp_path / "good.h5", heads())
    cut_short(write_fastmri(tmp_path / "cut.h5", heads(1)))
    write_fastmri(tmp_path / "fast.h5", heads(2), acceleration=4)
    with h5py.File(write_fastmri(tmp_path / "nan.h5", heads(3)), "r+") as file:
        file["kspace"][3, 1, 2, 2] = np.nan
    with h5py.File(tmp_path / "huge.h5", "w") as file:
        file.create_dataset("kspace", (16, 20, 40000, 20000), np.complex64, chunks=(1, 1, 8, 8))
    with h5py.File(tmp_path / "pairs.h5", "w") as file:
        file["kspace"] = np.ones((2, 64, 64, 2))
    found = faults(catalog_of)
    assert len(found) == 5
    assert "cut short" in found["cut.h5"]
    assert "multicoil_val" in found["fast.h5"]
    assert "Slice 3 holds NaN" in found["nan.h5"]
    assert "limit of 1024" in found["huge.h5"]
    assert "complex" in found["pairs.h5"]


def test_every_bad_nifti_file_is_named_at_once(tmp_path, catalog_of):
    cut_short(write_nifti(tmp_path / "cut.nii.gz", heads()), 0.95)
    cut_short(write_nifti(tmp_path / "cut.nii", heads()), 0.95)
    (tmp_path / "empty.nii").touch()
    write_nifti(tmp_path / "nan.nii", np.where(heads() == 1, np.nan, heads()))
    header = nibabel.Nifti1Header()
    header.set_data_shape((20000, 20000, 30))
    (tmp_path / "huge.nii").write_bytes(header.binaryblock + bytes(4))
    found = faults(catalog_of)
    assert all("cut short" in found[name] for name in ("cut.nii.gz", "cut.nii", "empty.nii"))
    assert "NaN" in found["nan.nii"]
    assert "limit of 1024" in found["huge.nii"]


def test_a_flipped_bit_in_a_compressed_file_is_found(tmp_path, catalog_of):
    noise = np.random.default_rng(0).integers(0, 256, (4, 64, 64), np.uint8)
    path = write_nifti(tmp_path / "a.nii.gz", noise, dtype=np.uint8)
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    assert "damaged" in faults(catalog_of)["a.nii.gz"]


def test_every_bad_dicom_series_is_named_and_none_stops_the_folder(tmp_path, catalog_of):
    write_dicom(tmp_path / "good", heads(1))
    cut_short(write_dicom(tmp_path / "stub", heads(2, 1)) / "IM0", 0.05)
    cut_short(write_dicom(tmp_path / "cut", heads()) / "IM1")
    (write_dicom(tmp_path / "gap", heads()) / "IM3").unlink()
    write_dicom(tmp_path / "echoes", heads(), step=0)
    cut_short(write_enhanced_dicom(tmp_path / "frames/IM0", heads()))
    catalog = catalog_of()
    assert [entry.files[0] for entry in catalog.entries] == ["good/IM0"]
    found = dict(note.removeprefix("Left out ").split(": ", 1) for note in catalog.notes)
    assert "IM1 is cut short" in found["the series of cut/IM0"]
    assert "missing" in found["the series of gap/IM0"]
    assert "one position" in found["the series of echoes/IM0"]
    assert "cut short" in found["frames/IM0"]
    assert "cut short" in found["stub/IM0"]


def test_mixed_kinds(tmp_path, catalog_of):
    write_fastmri(tmp_path / "a.h5", heads())
    write_nifti(tmp_path / "b.nii", heads())
    with pytest.raises(UserError, match=r"HDF5 \(a.h5\); NIfTI \(b.nii\).*one kind"):
        catalog_of()
    (tmp_path / "manifest.csv").write_text("file\nb.nii\n")
    assert [entry.kind for entry in catalog_of().entries] == ["NIfTI"]


def test_too_few_subjects(tmp_path, catalog_of):
    for seed, name in enumerate(["sub-ann_T1", "sub-ann_T2", "sub-bob_T1"]):
        write_nifti(tmp_path / f"{name}.nii", heads(seed))
    with pytest.raises(UserError, match=r"Too few subjects: 2 \(sub-ann, sub-bob\).*manifest"):
        catalog_of(split=(4, 1, 1))


def test_narrow_scans_are_left_out_by_their_stored_matrix(tmp_path, catalog_of):
    for seed, (shape, recon) in enumerate([((128, 64), (48, 48)), ((128, 63), (64, 64))]):
        write_fastmri(tmp_path / f"{shape[1]}.h5", heads(seed, 1, recon), shape=shape)
    assert len(catalog_of().entries) == 2
    catalog = catalog_of(min_width=64)
    assert [entry.files for entry in catalog.entries] == [["64.h5"]]
    assert catalog.notes == ["Left out 63.h5: It is narrower than `min_width`, 64."]
    assert "without scans under 64 pixels wide" in catalog.description


def test_no_scan_of_the_contrast(three_people, catalog_of):
    with pytest.raises(UserError, match=r"(?s)No scan.*contrast is T1.*FLAIR"):
        catalog_of(contrasts=["FLAIR"])
