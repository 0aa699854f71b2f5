"""Where the Snakefile, presets and built-in plugins live."""

import sysconfig
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
# A wheel carries them inside the package, and a checkout beside `src`.
PROJECT = PACKAGE / "project" if (PACKAGE / "project").is_dir() else PACKAGE.parents[1]
LIBRARY_FOLDERS = {"site-packages", "dist-packages"}
STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib"))


def is_installed(path: Path) -> bool:
    """Whether a file belongs to a library, and not to the user."""
    return bool(LIBRARY_FOLDERS & set(path.parts)) or path.is_relative_to(STANDARD_LIBRARY)
