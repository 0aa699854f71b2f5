from dataclasses import replace

import numpy as np
import pytest
import torch

import mocobench
from mocobench.data.cataloguing import build_catalog
from mocobench.data.prepare import prepare_in_turn
from mocobench.data.settings import DataSettings
from mocobench.data.splits import Division
from mocobench.tracks.real_pairs import real_case
from mocobench.tracks.simulated.simulate import simulate
from tests.helpers import phantom, relative_error, scenario
from tests.pair_files import head, write_pairs, write_scan

BOTH = ("neighbours", "contrast")


@pytest.mark.parametrize("name", ["heavy", "multishot", "pulsation", "nodding"])
def test_a_neighbour_is_the_next_slice_under_the_same_motion(name):
    still, motion = phantom(64, 20), scenario(name, noise=0)
    slab = np.concatenate([still.slab[1:], still.slab[-1:]])
    above = simulate(replace(still, image=slab[len(slab) // 2], slab=slab), motion, 3).scan.image()
    images = simulate(still, motion, 3, companions=BOTH).scan.companions
    assert relative_error(images["next"], above.abs()) < (0.02 if motion.coils > 1 else 1e-5)
    assert relative_error(images["previous"], above.abs()) > 0.1


@pytest.mark.parametrize("name", ["light", "spin_echo"])
def test_companions_change_nothing_of_the_case(name):
    catalog = build_catalog(DataSettings(matrix=64), 0)
    plain, helped = (
        simulate(prepare_in_turn(catalog, "test", 0, kinds), scenario(name), 0, companions=kinds)
        for kinds in ((), BOTH)
    )
    assert (helped.identity, dict(plain.scan.companions)) == (plain.identity, {})
    assert list(helped.scan.companions) == ["previous", "next", "contrast"]
    torch.testing.assert_close(helped.scan.kspace, plain.scan.kspace)
    other, own = helped.scan.companions["contrast"], helped.reference.abs()
    assert ((other > 0.1) == (own > 0.1)).float().mean() > 0.9
    assert relative_error(other / other.norm(), own / own.norm()) > 0.2


def inverted(images):
    return (images * (1.05 - images)).astype("f4")


def test_another_contrast_is_registered_and_is_never_a_repeat(tmp_path):
    pose = {"degrees": (5, 0, 0), "mm": (0, 6, -5)}
    write_scan(tmp_path / "sub-0/sub-0_T1w.nii.gz", head(0))
    write_scan(tmp_path / "sub-0/sub-0_T2w.nii.gz", inverted(head(0, **pose)))
    write_scan(tmp_path / "sub-1/sub-1_run-1_T1w.nii.gz", head(1))
    write_scan(tmp_path / "sub-1/sub-1_run-2_T1w.nii.gz", head(1, **pose))
    catalog = build_catalog(
        DataSettings(folder=tmp_path, matrix=96), 0, division=Division("testing")
    )
    checked = set()
    for index, (entry, _) in enumerate(catalog.order("test")):
        if entry.contrast == "T2" or entry.subject in checked:
            continue
        checked.add(entry.subject)
        still = prepare_in_turn(catalog, "test", index, BOTH)
        if "sub-1" in entry.files[0]:
            assert still.other_contrast is None
            continue
        image = np.abs(still.image) * head(0).max()
        inside = (slice(26, 70),) * 2
        found = np.corrcoef(inverted(image)[inside].ravel(), still.other_contrast[inside].ravel())
        assert found[0, 1] > 0.95
    assert len(checked) == 2


def test_a_real_pair_gets_the_moving_scans_own_neighbours(tmp_path):
    settings = DataSettings(folder=write_pairs(tmp_path, 1), matrix=96)
    catalog = build_catalog(settings, 0, division=Division("testing", pairs=True))
    numbers = [number for _, number in catalog.order("test", moving=True)]
    lower = real_case(catalog, "test", numbers.index(min(numbers)), BOTH).scan
    upper = real_case(catalog, "test", numbers.index(min(numbers) + 1)).scan
    assert list(lower.companions) == ["previous", "next"]
    above = lower.companions["next"]
    torch.testing.assert_close(above / above.max(), upper.image().abs(), atol=1e-4, rtol=0)


def test_the_slices_of_a_users_scan_are_each_others_neighbours(project, monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: 1)
    body = "def correct(scan): return scan.companions['next'] + 2 * scan.companions['previous']"
    project.add_method("sum", f"COMPANIONS = 'neighbours'\n{body}")
    scans = mocobench.read(write_scan(project.folder / "scan.nii", head(0)))
    images = [scan.image().abs() for scan in scans]
    first, second, *_, last = (result.image for result in mocobench.correct(scans, "sum"))
    torch.testing.assert_close(first, images[1] + 2 * images[0])
    torch.testing.assert_close(second, images[2] + 2 * images[0])
    torch.testing.assert_close(last, images[-1] + 2 * images[-2])
