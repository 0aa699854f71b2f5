"""Fetching a public data set into the cache, once."""

import json
import os
import tarfile
import zipfile
from contextlib import suppress
from pathlib import Path

import pooch
import requests
from filelock import FileLock
from tqdm import tqdm

from mocobench.data.sources import SOURCES, Mirror, Source
from mocobench.data.transfer import fetch
from mocobench.errors import UserError

# Its notes would bury ours: it prints two for every file that has no published checksum.
pooch.get_logger().setLevel("WARNING")
_UNPACKERS = {".zip": pooch.Unzip, ".tar": pooch.Untar}


def download(name: str) -> Path:
    """The folder that holds the source's scans. Files that are there and whole are kept."""
    source = SOURCES[name]
    cache = Path(os.environ.get("MOCOBENCH_DATA") or pooch.os_cache("mocobench")).expanduser()
    home = cache.absolute() / name
    try:
        home.mkdir(parents=True, exist_ok=True)
        with FileLock(home / ".lock"):
            return _from_anywhere(source, home)
    except (OSError, ValueError, KeyError, zipfile.BadZipFile, tarfile.TarError) as error:
        raise UserError(
            f"Could not fetch {source.title} into {home}: {error}\nCheck the connection and the "
            "disk, delete any damaged archive there and run again, which resumes the download. "
            f"MOCOBENCH_DATA moves that folder. Or download the scans yourself from {source.page}, "
            "unpack them and pass data=FOLDER."
        ) from None


def _from_anywhere(source: Source, home: Path) -> Path:
    if source.mirror is None:
        return _from_publisher(source, home)
    # A set that has begun to come from the mirror is finished from there.
    if not any((home / "mirror").glob("scans/[!.]*")):
        with suppress(requests.RequestException):
            return _from_publisher(source, home)
    return _from_mirror(source.mirror, home / "mirror")


def _from_publisher(source: Source, home: Path) -> Path:
    scans = home / "scans"
    for file, checksum in source.files.items():
        unpacker = _UNPACKERS.get(Path(file).suffix)
        target = (home if unpacker else scans) / file
        _retrieve(
            source.url.format(file), target, checksum, unpacker and unpacker(extract_dir=scans.name)
        )
    return scans


def _from_mirror(mirror: Mirror, home: Path) -> Path:
    """An XNAT server lists its sessions, and then the files of each."""
    scans = home / "scans"
    sessions = _listing(f"{mirror.url}/data/projects/{mirror.project}/experiments", home / "all")
    for number, session in enumerate(tqdm(sessions, "Fetching", unit="session", delay=2)):
        url = f"{mirror.url}/data/experiments/{session['ID']}/scans/ALL/files"
        for file in _listing(url, home / str(number)):
            if file["Name"].endswith(mirror.ending):
                address = mirror.url + file["URI"]
                _retrieve(address, scans / Path(file["Name"]).name)
    return scans


def _listing(url: str, stem: Path) -> list[dict[str, str]]:
    path = stem.with_suffix(".json")
    _retrieve(f"{url}?format=json", path)
    try:
        return json.loads(path.read_bytes())["ResultSet"]["Result"]
    except ValueError, KeyError:
        path.unlink()
        raise ValueError(f"{url} gave no list of scans") from None


def _retrieve(url: str, target: Path, checksum: str | None = None, unpacker: object = None) -> None:
    def resume(url: str, scratch: str, _: object) -> None:
        # pooch deletes its scratch file on any failure, so what has come so far is kept apart.
        fetch(url, Path(scratch), target.with_name(f".{target.name}.partial"))

    target.parent.mkdir(parents=True, exist_ok=True)
    pooch.retrieve(url, checksum, target.name, target.parent, unpacker, resume)
