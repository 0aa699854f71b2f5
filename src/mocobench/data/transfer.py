"""Fetching one file over a connection that may drop."""

import time
from http import HTTPStatus
from importlib.metadata import version
from pathlib import Path

import requests
from tqdm import tqdm

PAUSES = (1, 2, 4, 8, 16)
"""Seconds before each new try. One that gets further than any before it starts the count again."""
TIMEOUT = 60
# Zenodo refuses the agent that requests sends by default. Ranges need the bytes as stored.
_HEADERS = {"User-Agent": f"mocobench/{version('mocobench')}", "Accept-Encoding": "identity"}
_PASSING_FAULTS = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)


def fetch(url: str, target: Path, partial: Path) -> None:
    """Download to `partial`, going on from what it holds, and rename it to `target` when whole."""
    partial.touch()
    furthest, pauses = partial.stat().st_size, iter(PAUSES)
    while True:
        try:
            _append(url, partial)
            break
        except requests.RequestException as error:
            if (size := partial.stat().st_size) > furthest:
                furthest, pauses = size, iter(PAUSES)
            if _is_lasting(error) or (pause := next(pauses, None)) is None:
                raise
            time.sleep(pause)
    partial.replace(target)


def _append(url: str, partial: Path) -> None:
    start = partial.stat().st_size
    headers = _HEADERS | ({"Range": f"bytes={start}-"} if start else {})
    with requests.get(url, headers=headers, stream=True, timeout=TIMEOUT) as response:
        if start and response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            partial.write_bytes(b"")
            return _append(url, partial)
        response.raise_for_status()
        if response.status_code != HTTPStatus.PARTIAL_CONTENT:
            start = 0
        length = response.headers.get("Content-Length")
        total = start + int(length) if length else None
        with (
            partial.open("ab" if start else "wb") as file,
            tqdm(total=total, initial=start, unit="B", unit_scale=True, delay=2) as progress,
        ):
            for chunk in response.iter_content(2**14):
                progress.update(file.write(chunk))
    return None


def _is_lasting(error: requests.RequestException) -> bool:
    status = None if error.response is None else error.response.status_code
    return status is not None and status < 500 and status not in _PASSING_FAULTS
