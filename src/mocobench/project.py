"""Where the Snakefile, presets and built-in plugins live."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
# A wheel carries them inside the package, and a checkout beside `src`.
PROJECT = PACKAGE / "project" if (PACKAGE / "project").is_dir() else PACKAGE.parents[1]
LIBRARY_FOLDERS = {"site-packages", "dist-packages"}
