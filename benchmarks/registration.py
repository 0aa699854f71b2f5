"""Registration of real heads against elastix's default rigid one, on one core.

    python -m benchmarks.registration known SCAN...    known moves of up to 10° and 10 mm an axis
    python -m benchmarks.registration pair MOVING STILL

It needs the `benchmark` extra.
"""

import sys
import time

import itk
import numpy as np
import SimpleITK as sitk
from nibabel import affines
from scipy import ndimage
from scipy.spatial.transform import Rotation

import mocobench
from mocobench.core.provenance import hardware
from mocobench.data.alignment import align
from mocobench.data.stack import Stack

MOVES, REACH, NOISE = 3, 10, 0.03


def ours(moving, still):
    """The move in mm, from the moving scan's space to the still one's."""
    return still.affine @ align(moving, still).to_still @ np.linalg.inv(moving.affine)


def elastix(moving, still):
    settings = itk.ParameterObject.New()
    rigid = settings.GetDefaultParameterMap("rigid")
    rigid["AutomaticTransformInitialization"], rigid["WriteResultImage"] = ["true"], ["false"]
    settings.AddParameterMap(rigid)
    _, found = itk.elastix_registration_method(
        as_itk(moving), as_itk(still), parameter_object=settings, number_of_threads=1
    )
    pose, centre = (
        np.array(found.GetParameterMap(0)[key], float)
        for key in ("TransformParameters", "CenterOfRotationPoint")
    )
    turn = np.reshape(sitk.Euler3DTransform(centre, *pose[:3]).GetMatrix(), (3, 3))
    return affines.from_matvec(turn, centre + pose[3:] - turn @ centre)


def as_itk(stack):
    image = itk.image_from_array(stack.voxels().astype(np.float32))
    image.SetSpacing(stack.spacing[::-1].tolist())
    image.SetOrigin(stack.affine[:3, 3].tolist())
    image.SetDirection(np.ascontiguousarray((stack.affine[:3, :3] / stack.spacing)[:, ::-1]))
    return image


def middle_of(stack):
    return affines.apply_affine(stack.affine, np.array(stack.shape) / 2)


def size_of(move, stack):
    """In degrees, and in mm at the middle."""
    shift = affines.apply_affine(move, middle_of(stack)) - middle_of(stack)
    return np.degrees(Rotation.from_matrix(move[:3, :3]).magnitude()), np.linalg.norm(shift)


def trial(still, random):
    """Degrees, mm and seconds of each."""
    degrees, mm = random.uniform(-REACH, REACH, (2, 3))
    turn, middle = Rotation.from_euler("xyz", degrees, degrees=True).as_matrix(), middle_of(still)
    true = affines.from_matvec(turn, middle + mm - turn @ middle)
    voxels = ndimage.affine_transform(
        still.voxels(), np.linalg.inv(still.affine) @ true @ still.affine
    )
    noise = random.normal(0, NOISE * np.percentile(voxels, 99), voxels.shape)
    moving = Stack.holding(abs(voxels + noise).astype(np.float32), still.affine)
    for register in (ours, elastix):
        started = time.perf_counter()
        found = register(moving, still)
        yield *size_of(found @ np.linalg.inv(true), still), time.perf_counter() - started


def known(*stacks):
    elastix(stacks[0], stacks[0])  # ITK loads its modules on first use.
    random = np.random.default_rng(0)
    trials = np.array([list(trial(still, random)) for still in stacks for _ in range(MOVES)])
    for name, rows in zip(("mocobench", "elastix"), trials.swapaxes(0, 1), strict=True):
        degrees, mm, _ = rows.max(axis=0)
        print(f"{name}: at worst {degrees:.3f}° and {mm:.3f} mm, in {rows[:, 2].mean():.1f} s")


def pair(moving, still):
    moves = {register.__name__: register(moving, still) for register in (ours, elastix)}
    moves["between them"] = moves["ours"] @ np.linalg.inv(moves["elastix"])
    for name, move in moves.items():
        print("{}: {:.2f}° and {:.2f} mm".format(name, *size_of(move, moving)))
    print(f"Fine detail correlates by {align(moving, still).likeness:.2f}")


if __name__ == "__main__":
    print(hardware())
    sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(1)
    itk.MultiThreaderBase.SetGlobalDefaultNumberOfThreads(1)
    stacks = (Stack.of(mocobench.read(path)).loaded() for path in sys.argv[2:])
    {"known": known, "pair": pair}[sys.argv[1]](*stacks)
