import h5py
import numpy as np
import pytest
import torch

from mocobench import Scan
from mocobench.data.user_scan import read_user_scan
from mocobench.errors import UserError
from tests.scan_files import heads, receive, to_images, to_kspace

SLICES = np.concatenate([np.zeros((2, 96, 96), "f4"), heads(0, 14, (96, 96))])
KSPACE = receive(SLICES, 4, (96, 96))
OFFSETS = np.arange(96) - 48


def along_slices(kspace):
    return np.fft.fftshift(np.fft.fft(kspace, axis=0), 0)


def write(folder, kspace):
    noise = np.random.default_rng(0).normal(0, 0.005, (*kspace.shape, 2)) @ [1, 1j]
    with h5py.File(folder / "scan.h5", "w") as file:
        file["kspace"] = (kspace + noise * kspace.any((0, 1))).astype(np.complex64)
    return folder / "scan.h5"


WRONG = {
    "corner": (np.fft.ifftshift(KSPACE, (2, 3)), "in the corner"),
    "corner of one axis": (np.fft.ifftshift(KSPACE, 3), "in the corner.*along phase"),
    "plain FFT": (np.fft.fft2(to_images(KSPACE), norm="ortho"), "in the corner"),
    "short echo": (KSPACE[:, :, 34:], "sample 14 of 62 along readout"),
    "unshifted": (to_kspace(np.fft.fftshift(to_images(KSPACE), (2, 3))), "four corners"),
    "one axis unshifted": (to_kspace(np.fft.fftshift(to_images(KSPACE), 2)), "unshifted FFT"),
    "images": (to_images(KSPACE), "holds images"),
    "no calibration": (KSPACE * (OFFSETS % 2 == 0), "no calibration lines"),
    "little calibration": (KSPACE * ((OFFSETS % 2 == 0) | (abs(OFFSETS) < 2)), "no calibration"),
    "one coil": (KSPACE[:, :1] * ((OFFSETS % 2 == 0) | (abs(OFFSETS) < 12)), "cannot unfold"),
    "rows": (KSPACE * ((OFFSETS % 2 == 0) | (abs(OFFSETS) < 12))[:, None], "phase-encode axis"),
    "3D": (along_slices(KSPACE), "is 3D.*slices are partitions"),
    "thin 3D": (along_slices(KSPACE[4:8]), "is 3D"),
    "unshifted 3D": (np.fft.fft(KSPACE, axis=0), "is 3D"),
    "3D, coils first": (along_slices(KSPACE).swapaxes(0, 1), "is 3D.*coils are partitions"),
}
RIGHT = {
    "plain": KSPACE,
    "one head among air": KSPACE[:3],
    "echo off centre": np.roll(KSPACE, 8, 2),
    "partial Fourier": KSPACE * (OFFSETS > -12),
    "undersampled": KSPACE * ((OFFSETS % 3 == 0) | (abs(OFFSETS) < 6)),
    "a lost line": KSPACE[:, :1] * (OFFSETS != 9),
    "head off centre": to_kspace(np.roll(to_images(KSPACE), 16, 3)),
    "fold-over": KSPACE[..., ::2],
    "compressed coils": KSPACE * np.array([1, 0.1, 0.01, 0.001])[:, None, None],
}


@pytest.mark.parametrize("name", WRONG)
def test_what_would_give_a_wrong_image_is_refused_with_its_cause(name, tmp_path):
    kspace, cause = WRONG[name]
    with pytest.raises(UserError, match=rf"scan\.h5: .*{cause}"):
        read_user_scan(write(tmp_path, kspace))


@pytest.mark.parametrize("name", ["corner", "unshifted", "3D"])
def test_it_is_no_ground_truth_either(name, tmp_path, catalog_of):
    kspace, cause = WRONG[name]
    write(tmp_path, kspace)
    with pytest.raises(UserError, match=cause):
        catalog_of()


@pytest.mark.parametrize("name", RIGHT)
def test_what_scanners_do_make_is_read(name, tmp_path):
    assert len(read_user_scan(write(tmp_path, RIGHT[name]))) == len(RIGHT[name])


class Largest(torch.overrides.TorchFunctionMode):
    nbytes = 0

    def __torch_function__(self, function, types, arguments=(), keywords=None):
        result = function(*arguments, **keywords or {})
        self.nbytes = max(self.nbytes, getattr(result, "nbytes", 0))
        return result


def test_many_coils_are_combined_in_memory_that_grows_with_their_number():
    scan = Scan.from_kspace(torch.from_numpy(receive(SLICES[8:9], 128, (96, 96))[0]))
    with Largest() as largest:
        image = scan.image()
    assert scan.kspace.nbytes <= largest.nbytes < 20 * scan.kspace.nbytes
    np.testing.assert_allclose(image.abs(), SLICES[8], atol=0.01)


def test_a_slice_too_large_for_memory_is_refused_from_its_header(tmp_path):
    with h5py.File(tmp_path / "scan.h5", "w") as file:
        file.create_dataset("kspace", (1, 128, 2048, 1024), np.complex64)
    with pytest.raises(UserError, match="past the limit of 67,108,864 samples"):
        read_user_scan(tmp_path / "scan.h5")
