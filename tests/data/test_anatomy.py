"""Only anatomy becomes ground truth."""

import json

import numpy as np
import pydicom
import pytest

from mocobench.data.anatomy import check_path
from mocobench.data.formats.volume import NotAScan
from mocobench.data.user_scan import read_user_scan
from mocobench.errors import UserError
from tests.scan_files import heads, receive, write_dicom, write_kspace, write_nifti

IMAGES = heads(0, 6)


def typed(text):
    return {"ImageType": text.split("/")}


@pytest.mark.parametrize(
    ("tags", "cause"),
    [
        (typed("ORIGINAL/PRIMARY/P/ND"), "phase"),
        (typed("ORIGINAL/PRIMARY/PHASE MAP/P/FFE"), "phase"),
        ({"ComplexImageComponent": "PHASE"}, "phase"),
        (typed("ORIGINAL/PRIMARY/R/ND"), "real or imaginary"),
        (typed("ORIGINAL/PRIMARY/I_SE/I/SE"), "real or imaginary"),
        (typed("DERIVED/PRIMARY/DIFFUSION/ADC/ND"), "ADC"),
        (typed("DERIVED/PRIMARY/T2 MAP"), "derived map"),
        (typed("DERIVED/SECONDARY/PROCESSED"), "derived map"),
        (typed("DERIVED/SECONDARY") | {"SeriesDescription": "Results"}, "derived map"),
        (typed("DERIVED/SECONDARY/MIP_COR"), "projection"),
        (typed("ORIGINAL/PRIMARY/M/ND/MOSAIC"), "mosaic"),
        (typed("ORIGINAL/PRIMARY/DIFFUSION/NONE"), "diffusion"),
        ({"DiffusionBValue": 1000}, "diffusion"),
        ({"ScanningSequence": ["EP", "SE"]}, "diffusion"),
        ({"SeriesDescription": "t2_map_tra"}, "derived map"),
        ({"SeriesDescription": "AAHead_Scout"}, "localiser"),
        ({"ImagePositionPatient": [0, 0, 0]}, "time points"),
    ],
)
def test_other_dicom_series_are_left_out_and_never_corrected(tmp_path, catalog_of, tags, cause):
    write_dicom(tmp_path / "a", IMAGES)
    other = write_dicom(tmp_path / "b", heads(1), **tags)
    catalog = catalog_of(contrasts=["T2"])
    assert [entry.files[0] for entry in catalog.entries] == ["a/IM0"]
    assert cause in catalog.notes[0]
    for path in (other, other / "IM1"):
        with pytest.raises(UserError, match=cause):
            read_user_scan(path)


@pytest.mark.parametrize(
    "image_type",
    ["ORIGINAL/PRIMARY/M/NORM/DIS2D", "ORIGINAL/PRIMARY/M_SE/M/SE", "DERIVED/SECONDARY/OTHER"],
)
def test_plain_dicom_images_are_kept(tmp_path, catalog_of, image_type):
    write_dicom(tmp_path, IMAGES, **typed(image_type))
    assert catalog_of().notes == []


def test_a_magnitude_is_parted_from_the_phase_in_its_series(tmp_path, catalog_of):
    for component, name in enumerate(["a", "b"]):
        write_dicom(tmp_path / name, IMAGES, SeriesInstanceUID="1.2", Manufacturer="GE MEDICAL")
        for path in (tmp_path / name).iterdir():
            file = pydicom.dcmread(path)
            file.private_block(0x43, "GEMS_PARM_01", create=True).add_new(0x2F, "SS", component)
            file.save_as(path)
    catalog = catalog_of()
    assert [entry.files for entry in catalog.entries] == [[f"a/IM{n}" for n in range(6)]]
    assert "phase" in catalog.notes[0]


@pytest.mark.parametrize("black", [1, 1.3])
def test_monochrome1_is_inverted(tmp_path, slice_of, black):
    write_dicom(tmp_path, black - IMAGES, PhotometricInterpretation="MONOCHROME1")
    np.testing.assert_allclose(abs(slice_of().image), IMAGES[0] / IMAGES[0].max(), atol=1e-3)


@pytest.mark.parametrize(
    "path",
    [
        *(f"sub-1/anat/sub-1_part-{part}_T1w.nii" for part in ("phase", "real", "imag")),
        *(f"sub-1_{suffix}.nii.gz" for suffix in ("defacemask", "T1map", "T2starmap", "R2map")),
        *(f"sub-1_{suffix}.nii.gz" for suffix in ("Chimap", "MTR", "MTsat", "TB1TFL", "probseg")),
        *(f"sub-1_{suffix}.nii.gz" for suffix in ("sbref", "epi", "magnitude1", "phasediff", "FA")),
        *(f"sub-1/{folder}/a.nii" for folder in ("dwi", "func", "fmap", "perf", "pet", "ADC")),
        *(f"gre_5_{ending}.nii" for ending in ("e2_ph", "ADC", "real", "imaginary", "TRACEW")),
        *("derivatives/fast/sub-1_T1w.nii", "masks/1.nii", "labelsTr/1.nii", "1/lesions.nii"),
    ],
)
def test_names_of_other_images(path):
    with pytest.raises(NotAScan, match="named like"):
        check_path(path)


@pytest.mark.parametrize(
    "path",
    [
        *("sub-ADC1/anat/sub-ADC1_acq-ph_part-mag_T1w.nii", "sub-1_inv-2_MP2RAGE.nii"),
        *("phase2_trial/1/t1_fa15.nii", "real/1.nii", "t1_in_phase.nii", "mask study/1/T2.nii"),
    ],
)
def test_names_of_anatomy(path):
    check_path(path)


def test_only_a_row_for_the_file_itself_vouches_for_its_name(tmp_path, catalog_of):
    for seed, name in enumerate(["sub-1/T1.nii", "sub-1/T1map.nii", "sub-2/T1_ph.nii"]):
        write_nifti(tmp_path / name, heads(seed))
    (tmp_path / "manifest.csv").write_text("file\nsub-1\nsub-2/T1_ph.nii")
    assert [entry.files[0] for entry in catalog_of().entries] == ["sub-1/T1.nii", "sub-2/T1_ph.nii"]


def test_values_and_sidecars_give_away_what_names_do_not(tmp_path, catalog_of):
    write_nifti(tmp_path / "a.nii", IMAGES)
    write_nifti(tmp_path / "b.nii", np.angle(np.exp(20j * IMAGES)))
    write_nifti(tmp_path / "c.nii", np.round(3 * IMAGES))
    write_nifti(tmp_path / "d.nii.gz", heads(1))
    (tmp_path / "d.json").write_text(json.dumps(typed("DERIVED/PRIMARY/ADC")))
    assert [entry.files for entry in catalog_of().entries] == [["a.nii"]]


def write_noisy(folder, kind, images, noise):
    random = np.random.default_rng(0)
    clean = receive(images, 4, images.shape[1:]) if kind == "raw" else images
    noisy = clean + noise * (random.normal(size=(*clean.shape, 2)) @ [1, 1j])
    if kind == "raw":
        write_kspace(folder / "a.h5", noisy)
    else:
        write_nifti(folder / "a.nii", abs(noisy))


@pytest.mark.parametrize("noise", [0, 0.01, 0.08])
@pytest.mark.parametrize("kind", ["raw", "magnitude"])
def test_slices_of_air_are_passed_over(tmp_path, catalog_of, kind, noise):
    write_noisy(tmp_path, kind, IMAGES * np.array([0, 1, 1, 0.6, 0.005, 0])[:, None, None], noise)
    catalog = catalog_of(height=(0, 1))
    assert catalog.entries[0].slices == [1, 2, 3]
    assert "only air" in catalog.notes[0]
    assert catalog_of(height=(0, 1), slices_per_scan=1).entries[0].slices == [2]
    assert catalog_of(slice_choice="paper").entries[0].slices == [1]
    with pytest.raises(UserError, match="only air and noise"):
        catalog_of(height=(0.8, 1))
    (tmp_path / "manifest.csv").write_text("file,slices\n.,3-4")
    with pytest.raises(UserError, match="slice 4, which is air"):
        catalog_of()


@pytest.mark.parametrize(("kind", "noise"), [("raw", 1), ("magnitude", 1), ("magnitude", 0)])
def test_a_scan_of_nothing_is_left_out(tmp_path, catalog_of, kind, noise):
    write_noisy(tmp_path, kind, 0 * IMAGES, noise)
    with pytest.raises(UserError, match=r"(?s)No scan.*blank, or hold only air"):
        catalog_of()


def test_a_faint_first_slice_of_real_anatomy_is_kept(catalog_of, real_data):
    catalog = catalog_of(folder=real_data / "open-ms/patient03", slice_choice="paper")
    assert [entry.slices for entry in catalog.entries] == [[0]] * 4
