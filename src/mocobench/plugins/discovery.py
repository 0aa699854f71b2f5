"""Where method and metric files are found."""

import filecmp
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from mocobench.errors import unknown
from mocobench.project import PACKAGE, PROJECT

DETECTOR = PACKAGE / "plugins" / "detector.py"
# In a checkout, these lie in one folder with the user's own files.
BUILT_IN = {
    "methods": {
        *(
            "corrupted",
            "blur",
            "af",
            "im_moco",
            "ddo_in",
            "line_rejection",
            "rigid",
            "known_motion",
        ),
        *("unet", "stacked_unet", "pix2pix", "cyclegan", "res_diffusion", "dr2"),
    },
    "metrics": {
        *("vif", "haarpsi", "psnr", "ssim", "nrmse", "mae", "nmi", "tenengrad", "snr"),
        *("gradient_entropy", "edge_strength", "lesion_contrast", "tissue_dice"),
    },
}


def find_plugins(kind: Literal["methods", "metrics"]) -> dict[str, Path]:
    """Files by name: built-in, then installed, then the working folder's, the last winning."""
    return _in_folder(PROJECT / kind) | _installed(kind) | _in_folder(Path.cwd() / kind)


def find_method(name: str) -> Path:
    files = find_plugins("methods")
    if name not in files:
        raise unknown("method", name, files)
    return files[name]


def users_plugins(kind: Literal["methods", "metrics"]) -> list[str]:
    """Those in the working folder, but for built-in files and exact copies of them."""
    shipped = {name: PROJECT / kind / f"{name}.py" for name in BUILT_IN[kind]}
    return [
        name
        for name, path in _in_folder(Path.cwd() / kind).items()
        if not (name in shipped and shipped[name].exists() and filecmp.cmp(path, shipped[name]))
    ]


def _in_folder(folder: Path) -> dict[str, Path]:
    files = sorted(folder.glob("*.[pP][yY]"))
    return {file.stem: file.resolve() for file in files if not file.name.startswith(("_", "."))}


def _installed(kind: str) -> dict[str, Path]:
    found = {}
    for entry in entry_points(group=f"mocobench.{kind}"):
        # Only the top package is looked up: going deeper would run its code.
        top, *rest = entry.module.split(".")
        spec = find_spec(top)
        if spec and spec.submodule_search_locations:
            path = Path(next(iter(spec.submodule_search_locations)), *rest)
            found[entry.name] = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
        else:
            found[entry.name] = Path(spec.origin if spec and spec.origin else entry.module)
    return found
