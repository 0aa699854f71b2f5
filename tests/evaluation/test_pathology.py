"""Whether lesions and tissues survive a correction."""

import math

import nibabel
import numpy as np
import pytest
import torch
from scipy import ndimage

from mocobench import Run, UserError, score
from mocobench.data.cataloguing import build_catalog
from mocobench.data.prepare import prepare_slices
from mocobench.data.settings import DataSettings
from tests.helpers import phantom

PAINTER = '''
import numpy as np
from scipy import ndimage

def correct(scan):
    """Takes small bright spots for noise."""
    return ndimage.grey_opening(scan.image().abs().numpy(), 5)
'''
SPLIT = {"split": (0, 0, 1)}


def kept(image, reference, lesions, **options):
    labels = {"lesions": lesions}
    return score(image, reference, metrics="lesion_contrast", labels=labels, **options).popitem()[1]


def disc(row, column, radius):
    return np.hypot(*(np.indices((96, 96)) - np.array([row, column])[:, None, None])) <= radius


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(("share", "expected"), [(1, 1), (0.4, 0.7), (0, 0.5), (1.5, 1), (-1, 0.5)])
def test_a_small_lesion_counts_as_much_as_a_large_one(sign, share, expected):
    head, large, small = disc(48, 48, 40), disc(35, 48, 6), disc(65, 48, 2)
    reference = head + sign * 0.3 * (large | small)
    image = 3 * (head + sign * 0.3 * (large + share * small))
    assert kept(image, reference, large | small) == pytest.approx(expected, abs=0.005)


def test_a_case_without_lesions_has_no_score():
    head = abs(phantom(96).image)
    assert math.isnan(kept(head, head, head < 0))
    assert math.isnan(score(head, head, metrics="lesion_contrast")["lesion_contrast"])
    with pytest.raises(UserError, match="label 'lesions' has shape"):
        kept(head, head, np.ones((4, 4)))


def test_dice_follows_the_overlap_of_the_tissues():
    def tissues(border):
        columns = np.indices((128, 128))[1]
        return np.pad((0.5 + 0.25 * (columns >= 40) + 0.25 * (columns >= border))[8:-8, 8:-8], 8)

    dice = score(2 * tissues(96), tissues(80), metrics="tissue_dice", spacing=(9, 9))["tissue_dice"]
    assert dice == pytest.approx((1 + 2 * 40 / (40 + 56) + 2 * 24 / (24 + 40)) / 3, abs=0.02)


def test_the_phantoms_lesions_are_bright_in_flair_and_dark_in_t1():
    for contrast, sign in {"FLAIR": 1, "T1": -1}.items():
        catalog = build_catalog(DataSettings(matrix=256, contrasts=[contrast]), 0)
        stills = [x for _, x in prepare_slices(catalog, "test", range(6)) if x.lesions.any()]
        assert stills
        for still in stills:
            around = ndimage.binary_dilation(still.lesions, iterations=3) & ~still.lesions
            image = abs(still.image)
            assert sign * (image[still.lesions].mean() - image[around].mean()) > 0.05


def test_a_method_that_paints_lesions_out_is_caught(project):
    project.add_method("painter", PAINTER)
    project.run(
        methods=["corrupted", "painter"],
        metrics=["psnr", "lesion_contrast"],
        extra_metrics=["tissue_dice"],
        scenarios=["still"],
        dataset={"matrix": 160, "contrasts": ["FLAIR"]},
        n_test=10,
    )
    scores = Run(project.out).scores.groupby("method")
    assert scores["lesion_contrast"].mean()["corrupted"] > 0.95
    assert scores["lesion_contrast"].mean()["painter"] < 0.3
    count = scores["lesion_contrast"].count()["painter"]
    assert 0 < count < 10
    table = " ".join((project.out / "table1.md").read_text().split())
    assert f"Lesion contrast applies to {count} of 10 cases" in table


def test_psnr_misses_real_lesions_that_are_painted_out(real_data, tmp_path):
    manifest = tmp_path / "manifest.csv"
    rows = (f"case{n}/FLAIR.nii.gz,p{n},case{n}/lesions.nii.gz\n" for n in ("07", "19", "26"))
    manifest.write_text("file,subject,lesion_mask\n" + "".join(rows))
    settings = DataSettings(folder=real_data / "lesions", manifest=manifest, matrix=224, **SPLIT)
    stills = [x for _, x in prepare_slices(build_catalog(settings, 0), "test", range(6))]
    still = min((x for x in stills if x.lesions.sum() > 20), key=lambda x: x.lesions.sum())
    image, hole = abs(still.image), ndimage.binary_dilation(still.lesions)
    nearest = ndimage.distance_transform_edt(hole, return_distances=False, return_indices=True)
    painted, noisy = image[*nearest], image + 0.02 * torch.randn(image.shape).numpy()
    assert score(painted, image)["psnr"] > score(noisy, image)["psnr"]
    assert kept(painted, image, still.lesions) < 0.3 < 0.9 < kept(noisy, image, still.lesions)


@pytest.fixture
def marked(tmp_path):
    """A sagittal scan with a bright spot, whose header alone says that phase runs down."""
    voxels = np.repeat(abs(phantom(96).image)[None], 5, 0)
    spot = np.broadcast_to(disc(30, 55, 4), voxels.shape)
    affine = np.diag([-5.0, 2, -2, 1])
    scan = nibabel.Nifti1Image(np.where(spot, 2, voxels).astype(np.float32), affine)
    scan.header.set_dim_info(phase=2)
    scan.to_filename(tmp_path / "a.nii")
    nibabel.Nifti1Image(spot.astype(np.uint8), affine).to_filename(tmp_path / "drawn.nii")
    (tmp_path / "manifest.csv").write_text("file;subject;Lesion_Mask\na.nii;ann;.\\Drawn.nii\n")
    return DataSettings(folder=tmp_path, matrix=128, **SPLIT)


def test_a_mask_is_turned_and_resampled_with_its_scan(marked):
    ((_, still),) = prepare_slices(build_catalog(marked, 0), "test", [0])
    bright = abs(still.image) > 0.65
    assert (bright & still.lesions).sum() > 0.85 * (bright | still.lesions).sum()


def test_an_edited_mask_makes_another_catalog(marked):
    before, path = build_catalog(marked, 0), marked.folder / "drawn.nii"
    mask = nibabel.load(path, mmap=False)
    nibabel.Nifti1Image(0 * mask.get_fdata(), mask.affine).to_filename(path)
    assert build_catalog(marked, 0) != before


@pytest.mark.parametrize("fault", ["missing", "shifted"])
def test_a_mask_that_cannot_be_used_is_named(marked, fault):
    path = marked.folder / "drawn.nii"
    mask = nibabel.load(path, mmap=False)
    voxels = mask.get_fdata()
    path.unlink()
    if fault == "shifted":
        nibabel.Nifti1Image(voxels, mask.affine + np.eye(4, k=3)).to_filename(path)
    with pytest.raises(UserError, match=r"(?i)drawn.nii.* (is no NIfTI file|does not lie on)"):
        build_catalog(marked, 0)
