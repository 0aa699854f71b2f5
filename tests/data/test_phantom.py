from itertools import combinations

import numpy as np
import pytest
from skimage.transform import downscale_local_mean

from mocobench.data.cataloguing import build_catalog
from mocobench.data.prepare import prepare_slices
from mocobench.data.settings import DataSettings
from mocobench.data.slices import Slice
from mocobench.errors import UserError


def head(index=0, split="test", seed=0, **settings):
    catalog = build_catalog(DataSettings(**{"matrix": 64} | settings), seed)
    ((_, prepared),) = prepare_slices(catalog, split, [index])
    return prepared


@pytest.mark.parametrize("matrix", [32, 75, 512])
def test_a_whole_head_fits_any_matrix(matrix):
    prepared = head(matrix=matrix)
    magnitude = abs(prepared.image)
    assert (prepared.image.shape, prepared.image.dtype) == ((matrix, matrix), np.complex64)
    assert magnitude.max() == pytest.approx(1)
    assert max(magnitude[[0, -1]].max(), magnitude[:, [0, -1]].max()) < 0.05
    length, width = ((magnitude > 0.1).any(axis).sum() * prepared.spacing[0] for axis in (1, 0))
    assert 130 < width < length < 220


def test_heads_are_seeded_and_all_differ():
    heads = [head(), head(3), head(split="train"), head(seed=1)]
    np.testing.assert_array_equal(head().image, heads[0].image)
    assert len({prepared.subject for prepared in heads[:3]}) == 3
    for one, other in combinations(heads, 2):
        assert abs(abs(one.image) - abs(other.image)).mean() > 0.03


def test_the_matrix_changes_only_the_resolution():
    coarse, fine = abs(head().image), downscale_local_mean(abs(head(matrix=320).image), 5)
    assert np.corrcoef(coarse.ravel(), fine.ravel())[0, 1] > 0.98


def test_fluid_is_bright_on_t2_and_dark_on_t1_and_flair():
    t2, t1, flair = (
        abs(head(contrasts=[name], matrix=128, height=(0.55, 0.55)).image)[40:88, 40:88]
        for name in ("T2", "T1", "FLAIR")
    )
    fluid = t2 > 2 * np.median(t2)
    assert 0.02 < fluid.mean() < 0.4
    assert all(image[fluid].mean() < 0.5 * np.median(image) for image in (t1, flair))


def test_a_slab_is_one_head_around_the_same_slice(tmp_path):
    head(slab_mm=6).save(tmp_path / "slice.h5")
    prepared = Slice.load(tmp_path / "slice.h5")
    assert (prepared.slab.shape, prepared.slab_step) == ((7, 64, 64), 2)
    np.testing.assert_allclose(prepared.slab[3], head().image, atol=1e-6)
    change = abs(prepared.slab - prepared.image).mean((1, 2))
    assert 0 < change[4] < change[5] < change[6]


def test_the_phantom_is_endless_and_called_synthetic():
    catalog = build_catalog(DataSettings(), 0)
    assert catalog.available("train") is None
    assert catalog.description.startswith("Synthetic")
    with pytest.raises(UserError, match="Valid: FLAIR, T1, T2"):
        head(contrasts=["PD"])
