import numpy as np
import pytest
import torch

from mocobench.physics.fourier import fft, ifft, line_basis, resize_centred
from tests.helpers import assert_adjoint, random_complex, relative_error

SHAPES = [(8, 8), (7, 9), (6, 5), (1, 4)]


def dft_matrix(length):
    offsets = np.arange(length) - length // 2
    return np.exp(-2j * np.pi * np.outer(offsets, offsets) / length) / length**0.5


@pytest.mark.parametrize("shape", SHAPES)
def test_fft_is_the_centred_orthonormal_dft(shape):
    image = random_complex(3, *shape)
    expected = dft_matrix(shape[0]) @ image.numpy() @ dft_matrix(shape[1])
    assert relative_error(fft(image), expected) < 1e-6
    assert relative_error(ifft(fft(image)), image) < 1e-6
    assert_adjoint(fft, ifft, image, random_complex(3, *shape))


@pytest.mark.parametrize("length", [8, 9, 320])
def test_line_basis_is_some_columns_of_the_dft(length):
    lines = [0, length // 2, length - 1]
    assert (
        relative_error(line_basis(torch.tensor(lines), length), dft_matrix(length)[:, lines]) < 1e-6
    )


@pytest.mark.parametrize("old", SHAPES)
@pytest.mark.parametrize("new", SHAPES)
def test_resizing_keeps_the_centre_and_is_its_own_adjoint(old, new):
    image = random_complex(*old)
    assert resize_centred(image, new)[new[0] // 2, new[1] // 2] == image[old[0] // 2, old[1] // 2]
    forward, back = (lambda x: resize_centred(x, new)), (lambda y: resize_centred(y, old))
    assert_adjoint(forward, back, image, random_complex(*new))
