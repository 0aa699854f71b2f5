"""Methods that are programs in another language or environment."""

import subprocess
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import h5py
import numpy as np
import torch
from torch import Tensor

from mocobench.core.files import FORMAT_VERSION
from mocobench.core.scan import Scan
from mocobench.errors import Skip, UserError

SKIP_STATUS = 77


def run_program(command: Sequence[str | Path], scan: Scan, mask: Tensor | None = None) -> Tensor:
    """Run `command INPUT.h5 OUTPUT.h5`, without a shell, and return the image that it writes.

    The input holds `kspace`, `image`, `coil_maps`, `shots`, `order_known` and `spacing`, and
    `echoes`, `mask` and `companions/NAME` where there are any. The output must hold
    `reconstruction`, in the shape of `image`. Exit status 77 skips the scan.
    """
    given = {
        "kspace": scan.kspace,
        "image": scan.image(),
        "coil_maps": scan.coil_maps,
        "shots": scan.shots,
        "echoes": scan.echoes,
        "order_known": torch.tensor(scan.order_known, dtype=torch.uint8),
        "spacing": torch.tensor(scan.spacing),
        "mask": None if mask is None else mask.to(torch.uint8),
    } | {f"companions/{name}": image for name, image in scan.companions.items()}
    arrays = {name: array for name, array in given.items() if array is not None}
    with TemporaryDirectory(prefix="mocobench-") as folder:
        source, target = Path(folder, "input.h5"), Path(folder, "output.h5")
        with h5py.File(source, "w") as file:
            file.attrs["format_version"] = FORMAT_VERSION
            file.update({name: array.numpy(force=True) for name, array in arrays.items()})
        status = subprocess.run([*command, source, target], stdin=subprocess.DEVNULL).returncode
        if status == SKIP_STATUS:
            raise Skip("the program declined this scan")
        if status:
            raise UserError(f"{command[0]} ended with status {status}.")
        try:
            with h5py.File(target) as file:
                return torch.from_numpy(np.asarray(file["reconstruction"]))
        except OSError, KeyError:
            raise UserError(
                f"{command[0]} must write the dataset 'reconstruction' to the HDF5 file that its "
                "last argument names."
            ) from None
