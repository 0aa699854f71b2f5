import pytest

from mocobench.data.cataloguing import build_catalog
from mocobench.data.prepare import prepare_slices
from mocobench.data.settings import DataSettings
from tests.scan_files import heads, write_nifti


@pytest.fixture
def catalog_of(tmp_path):
    """Catalogue `tmp_path`, by default with every subject in the test split."""

    def build(seed=0, **settings):
        defaults = {"folder": tmp_path, "matrix": 64, "split": (0, 0, 1)}
        return build_catalog(DataSettings(**defaults | settings), seed)

    return build


@pytest.fixture
def slice_of(catalog_of):
    """The first test slice of `tmp_path`, by default the lowest of its scan."""

    def prepare(**settings):
        ((_, first),) = prepare_slices(catalog_of(**{"height": (0, 0)} | settings), "test", [0])
        return first

    return prepare


@pytest.fixture
def three_people(tmp_path):
    """A T1 and a T2 of sub-0, sub-1 and sub-2, with eight slices each."""
    for number in range(6):
        name = f"sub-{number // 2}/anat/sub-{number // 2}_T{number % 2 + 1}w.nii.gz"
        write_nifti(tmp_path / name, heads(number, 8, (32, 32)))
    return tmp_path
