"""Fetching a public data set into the cache, once."""

import os
import tarfile
import zipfile
from pathlib import Path

import pooch
from filelock import FileLock

from mocobench.data.sources import SOURCES
from mocobench.errors import UserError

_UNPACKERS = {".zip": pooch.Unzip, ".tar": pooch.Untar}


def download(name: str) -> Path:
    """The folder that holds the source's scans. Files that are there and whole are kept."""
    source = SOURCES[name]
    cache = Path(os.environ.get("MOCOBENCH_DATA") or pooch.os_cache("mocobench")).expanduser()
    home = cache.absolute() / name
    scans = home / "scans"
    try:
        home.mkdir(parents=True, exist_ok=True)
        with FileLock(home / ".lock"):
            for file, checksum in source.files.items():
                unpacker = _UNPACKERS.get(Path(file).suffix)
                target = (home if unpacker else scans) / file
                target.parent.mkdir(parents=True, exist_ok=True)
                pooch.retrieve(
                    source.url.format(file),
                    checksum,
                    fname=target.name,
                    path=target.parent,
                    processor=unpacker and unpacker(extract_dir=scans.name),
                    progressbar=True,
                )
    except (OSError, ValueError, zipfile.BadZipFile, tarfile.TarError) as error:
        raise UserError(
            f"Could not fetch {source.title} into {home}: {error}\nCheck the connection and the "
            "disk, delete any damaged archive there and run again. MOCOBENCH_DATA moves that "
            "folder. Or download the scans yourself and pass data=FOLDER."
        ) from None
    return scans
