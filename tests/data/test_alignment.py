import numpy as np
import pytest
from nibabel import affines
from scipy import ndimage
from scipy.spatial.transform import Rotation

import mocobench
from mocobench.data.alignment import align
from mocobench.data.pairs import resample
from mocobench.data.stack import Stack
from mocobench.errors import UserError
from tests.pair_files import SPACING, ghosted, head, write_scan

AFFINE = np.diag([*SPACING, 1])


def stack_of(path):
    return Stack.of(mocobench.read(path)).loaded()


def move(stack, degrees, mm):
    """About the middle, from voxels to voxels."""
    turn = Rotation.from_euler("xyz", degrees, degrees=True).as_matrix()
    scale, middle = np.diag([*stack.spacing, 1]), stack.spacing * (np.array(stack.shape) - 1) / 2
    return np.linalg.inv(scale) @ affines.from_matvec(turn, middle + mm - turn @ middle) @ scale


def errors(found, true, stack):
    """In degrees, and in mm at the middle."""
    scale = np.diag([*stack.spacing, 1])
    error = scale @ np.array(found) @ np.linalg.inv(true) @ np.linalg.inv(scale)
    middle = stack.spacing * np.array(stack.shape) / 2
    shift = np.linalg.norm(affines.apply_affine(error, middle) - middle)
    return np.degrees(Rotation.from_matrix(error[:3, :3]).magnitude()), shift


@pytest.mark.parametrize("seed", range(3))
def test_a_known_move_is_recovered_through_ghosts_noise_and_another_brightness(seed):
    random, shape = np.random.default_rng(seed), (30, 96, 96)
    degrees, mm = random.uniform(-8, 8, (2, 3))
    voxels = ghosted(seed, degrees=degrees, mm=mm, shape=shape) + random.normal(0, 0.02, shape)
    moving = Stack.holding(900 * abs(voxels), AFFINE)
    found = align(moving, Stack.holding(head(seed, shape=shape), AFFINE))
    assert max(errors(found.to_still, move(moving, degrees, mm), moving)) < 0.2
    assert not found.is_doubtful


@pytest.mark.parametrize("slices", [1, 2])
def test_a_scan_of_very_few_slices_is_aligned_in_its_plane(slices):
    shape, pose = (slices, 96, 96), ((5, 0, 0), (0, 6, -9))
    moving, still = (
        Stack.holding(x, AFFINE) for x in (head(0, *pose, shape), head(0, shape=shape))
    )
    image, covered = resample(still, align(moving, still).to_still, 0, shape[1:])
    assert abs(image - moving.voxels()[0])[covered].mean() < 0.003


def test_the_files_geometry_and_storage_order_do_not_matter(tmp_path):
    moving = stack_of(write_scan(tmp_path / "a.nii", head(0, mm=(0, 4, 0)), axes="SAR"))
    still = stack_of(write_scan(tmp_path / "b.nii", head(0), axes="RIP"))
    far_away = Stack.holding(
        still.voxels(), affines.from_matvec(np.eye(3), [300] * 3) @ still.affine
    )
    assert align(moving, still).mm == pytest.approx(4, abs=0.1)
    for each in (still, far_away):
        image, _ = resample(each, align(moving, each).to_still, 2, moving.shape[1:])
        assert abs(image - moving.voxels()[2]).max() < 0.02


def test_resampling_gives_the_head_in_the_other_pose_and_knows_where_it_has_none():
    still, pose = Stack.holding(head(0), AFFINE), ((4, 0, 9), (0, 3, 1))
    image, covered = resample(still, move(still, *pose), 4, still.shape[1:])
    assert 0.7 < covered.mean() < 0.95
    assert not image[~covered].any()
    linear, _ = resample(still, move(still, *pose), 4, still.shape[1:], order=1)
    ours, plain = (abs(x - head(0, *pose)[4])[30:66, 30:66].mean() for x in (image, linear))
    assert ours < plain / 3


def test_two_people_do_not_pass_for_one_and_noise_is_refused():
    one = Stack.holding(head(0), AFFINE)
    assert align(one, Stack.holding(head(1), AFFINE)).is_doubtful
    with pytest.raises(UserError, match="no common anatomy"):
        align(one, Stack.holding(np.random.default_rng(0).random(one.shape, "f4"), AFFINE))


def test_a_known_move_of_a_real_head_is_recovered(real_data):
    still = stack_of(real_data / "open-ms/patient01/study1_T2W.nii.gz")
    true = move(still, (7, -4, 3), (4, -12, 6))
    moving = Stack.holding(ndimage.affine_transform(still.voxels(), true).clip(0), still.affine)
    assert max(errors(align(moving, still).to_still, true, still)) < 0.2


def test_two_contrasts_tell_of_the_same_move_between_two_visits(real_data):
    folder = real_data / "open-ms/patient01"
    t2, flair = (
        align(*(stack_of(folder / f"study{n}_{contrast}.nii.gz") for n in (1, 2)))
        for contrast in ("T2W", "FLAIR")
    )
    assert t2.degrees > 5
    assert (t2.degrees, t2.mm) == pytest.approx((flair.degrees, flair.mm), abs=0.2)
