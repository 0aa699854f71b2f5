import shutil
from dataclasses import replace

import numpy as np
import pytest

from mocobench.data.cataloguing import build_catalog
from mocobench.data.prepare import prepare_slices
from mocobench.data.settings import DataSettings
from mocobench.tracks.simulated.scenario import Scenario
from mocobench.tracks.simulated.simulate import simulate
from tests.helpers import phantom, relative_error, scenario
from tests.scan_files import write_fastmri, write_nifti

STEPS = Scenario(trajectory="steps")


def first_slice(seed=0, index=0, **settings):
    catalog = build_catalog(DataSettings(**{"matrix": 32, "split": (0, 0, 1)} | settings), seed)
    return next(prepare_slices(catalog, "test", [index]))[1]


def identity(still, motion=STEPS, seed=0):
    return simulate(still, motion, seed).identity


def test_it_is_the_same_on_every_machine_and_in_every_release():
    assert identity(first_slice()) == "8fda3970eb9a"


def test_all_that_changes_a_phantom_case_changes_it():
    still = first_slice()
    changes = [{"seed": 1}, {"index": 1}, {"matrix": 48}, {"contrasts": ["T1"]}]
    changes += [{"height": (0.2, 0.3)}, {"phase_axis": "vertical"}]
    identities = [identity(first_slice(**change)) for change in changes]
    identities += [identity(still), identity(still, seed=1), identity(still, scenario("light"))]
    assert len(set(identities)) == len(identities)


def test_rounding_and_training_do_not():
    still = first_slice()
    rounded = replace(still, image=still.image * np.float32(1 + 2e-7))
    assert identity(rounded, Scenario(trajectory="steps", training={"noise": 0})) == identity(still)


def test_the_slab_counts_only_where_the_head_leaves_the_plane():
    flat, thin, thick = (simulate(phantom(32, mm), STEPS, 0) for mm in (0, 4, 8))
    assert relative_error(thick.scan.kspace, flat.scan.kspace) < 1e-6
    assert flat.identity == thin.identity == thick.identity
    assert len({identity(phantom(32, mm), scenario("nodding")) for mm in (4, 8)}) == 2


@pytest.mark.parametrize(
    ("write", "name", "changes"),
    [
        (write_nifti, "sub-01_T2w.nii.gz", []),
        (write_fastmri, "file_brain_AXT2_1.h5", [{"crop": 32}, {"coil_combination": "paper"}]),
    ],
)
def test_a_scan_counts_by_its_content_and_preparation(write, name, changes, tmp_path):
    images = np.abs(phantom().image) * np.linspace(1, 2, 12)[:, None, None]
    write(tmp_path / "here" / name, images)
    write(tmp_path / "other" / name, images**2)
    shutil.copytree(tmp_path / "here", tmp_path / "moved")
    changes = [{}, {"folder": tmp_path / "other"}, {"index": 1}, {"matrix": 48}, *changes]
    identities = [identity(first_slice(**{"folder": tmp_path / "here"} | c)) for c in changes]
    assert len(set(identities)) == len(identities)
    assert identity(first_slice(folder=tmp_path / "moved")) == identities[0]


def test_a_slice_made_by_hand_counts_by_its_pixels():
    one, same, other = (
        replace(phantom(32), identity="", image=gain * phantom(32).image) for gain in (1, 1, 2)
    )
    assert identity(one) == identity(same) != identity(other)


def test_a_trace_counts_by_its_poses(tmp_path):
    def of_trace(name, shift):
        (tmp_path / name).write_text(f"0 0 0 0 0 0\n{shift} 0 0 0 0 0.02\n")
        return identity(phantom(32), Scenario(trajectory="trace", trace=str(tmp_path / name)))

    assert of_trace("rp_a.txt", 1) == of_trace("rp_b.txt", "1.00") != of_trace("rp_a.txt", 2)
