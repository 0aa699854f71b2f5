import hashlib
import json
import shutil
from contextlib import suppress
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest

from mocobench.data import transfer
from mocobench.data.cataloguing import build_catalog
from mocobench.data.settings import DataSettings
from mocobench.data.sources import SOURCES
from mocobench.errors import UserError
from tests.scan_files import heads, write_m4raw, write_nifti


class Handler(BaseHTTPRequestHandler):
    """Refuses the default agent. Its server's `faults` are statuses, or bytes before a drop."""

    def do_GET(self):
        server, path = self.server, self.server.folder / self.path[1:].partition("?")[0]
        asked = int(self.headers.get("Range", "bytes=0-")[6:-1])
        server.starts.append(asked)
        fault = server.faults.pop(0) if server.faults else {}
        if "python" in self.headers["User-Agent"].lower():
            return self.send_error(403)
        if "status" in fault or not path.is_file():
            return self.send_error(fault.get("status", 404))
        start = asked * server.honours_ranges
        if not (content := path.read_bytes()[start:]):
            return self.send_error(416)
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        return self.wfile.write(content[: fault.get("bytes")])

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Offers the files of `tmp_path`."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(transfer, "PAUSES", (0, 0))
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        vars(server).update(folder=tmp_path, faults=[], starts=[], honours_ranges=True)
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def fetch(tmp_path, monkeypatch, server):
    """Catalogue a source whose addresses all lead to the local server."""
    monkeypatch.setenv("MOCOBENCH_DATA", str(tmp_path / "the cache"))

    def fetch(name, files):
        url, source = f"http://127.0.0.1:{server.server_port}", SOURCES[name]
        mirror = source.mirror and replace(source.mirror, url=f"{url}/ir")
        source = replace(source, url=url + "/{}", files=files, mirror=mirror)
        monkeypatch.setitem(SOURCES, name, source)
        return build_catalog(DataSettings(source=name, split=(0, 0, 1)), 0)

    return fetch


@pytest.fixture
def large_file(tmp_path):
    """Its name and checksum. It is six times `DROP`."""
    served = write_nifti(tmp_path / "patient01/T2.nii", heads(0, 12))
    return {"patient01/T2.nii": hashlib.sha256(served.read_bytes()).hexdigest()}


DROP = 2**15


def test_a_dropped_download_goes_on_where_it_stopped(server, fetch, large_file):
    server.faults = [{"status": 503}, {"status": 429}] + [{"bytes": DROP}] * 4
    assert list(fetch("open-ms", large_file).checksums.values()) == list(large_file.values())
    assert server.starts == [0, 0, 0, DROP, 2 * DROP, 3 * DROP, 4 * DROP]


def test_it_starts_again_if_the_server_ignores_ranges(server, fetch, large_file):
    server.honours_ranges, server.faults = False, [{"bytes": DROP}] * 9
    with pytest.raises(UserError, match="data=FOLDER"):
        fetch("open-ms", large_file)
    assert len(server.starts) == 3
    server.faults = [{"bytes": DROP}]
    assert list(fetch("open-ms", large_file).checksums.values()) == list(large_file.values())


@pytest.mark.parametrize("padding", [0, 10 * DROP])
def test_the_next_run_resumes(tmp_path, server, fetch, large_file, padding):
    server.faults = [{"bytes": DROP}] + [{"status": 500}] * 2
    with suppress(UserError):
        fetch("open-ms", large_file)
    (partial,) = tmp_path.rglob("*.partial")
    partial.write_bytes(partial.read_bytes() + bytes(padding))
    assert list(fetch("open-ms", large_file).checksums.values()) == list(large_file.values())
    assert server.starts[3:] == ([DROP + padding, 0] if padding else [DROP])
    assert not partial.exists()


def test_ixi_comes_from_the_mirror_if_its_own_address_is_dead(tmp_path, server, fetch):
    def list_at(path, rows):
        (tmp_path / "ir/data" / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "ir/data" / path).write_text(json.dumps({"ResultSet": {"Result": rows}}))

    with pytest.raises(UserError, match=r"(?s)404.*nitrc.org/projects/ixi_dataset.*data=FOLDER"):
        fetch("ixi", {"IXI-T2.tar": None})
    list_at("projects/ixi/experiments", [{"ID": f"E{number}"} for number in range(3)])
    for number, contrasts in enumerate([["T1", "T2"], ["T1"], ["T2"]]):
        names = [f"IXI00{number}-HH-1-{contrast}.nii.gz" for contrast in contrasts]
        rows = [{"Name": name, "URI": f"/data/files/{name}"} for name in names]
        list_at(f"experiments/E{number}/scans/ALL/files", rows)
        write_nifti(tmp_path / "ir/data/files" / names[-1], heads(number))
    catalog = fetch("ixi", {"IXI-T2.tar": None})
    assert [entry.files[0][:6] for entry in catalog.entries] == ["IXI000", "IXI002"]
    assert (catalog.subjects["test"], catalog.notes) == (2, [])
    server.starts.clear()
    assert (fetch("ixi", {"IXI-T2.tar": None}), server.starts) == (catalog, [])


def test_files_are_fetched_once_and_again_if_damaged(tmp_path, fetch):
    name = "patient01/study1_T2W.nii.gz"
    served = write_nifti(tmp_path / name, heads())
    files = {name: hashlib.sha256(served.read_bytes()).hexdigest()}
    first = fetch("open-ms", files)
    assert first.folder.is_relative_to(tmp_path / "the cache")
    (first.folder / name).write_bytes(b"damaged")
    assert fetch("open-ms", files) == first
    served.unlink()
    assert fetch("open-ms", files) == first


def test_a_zip_is_unpacked(tmp_path, fetch):
    write_m4raw(tmp_path / "set/multicoil_val", heads(0, 1))
    shutil.make_archive(tmp_path / "val", "zip", tmp_path / "set")
    catalog = fetch("m4raw", {"val.zip": None})
    assert (catalog.available("test"), catalog.notes) == (1, [])
    assert "CC BY 4.0" in catalog.description


def test_a_tar_is_unpacked(tmp_path, fetch):
    write_nifti(tmp_path / "set/IXI002-Guys-0828-T2.nii.gz", heads())
    shutil.make_archive(tmp_path / "T2", "tar", tmp_path / "set")
    checksum = hashlib.md5((tmp_path / "T2.tar").read_bytes()).hexdigest()
    assert "IXI scans (T2)" in fetch("ixi", {"T2.tar": f"md5:{checksum}"}).description


@pytest.mark.parametrize(
    ("files", "cause"),
    [({"a.zip": "0" * 64}, "does not match"), ({"a.zip": None}, "not a zip"), ({"b": None}, "404")],
)
def test_a_failed_download_says_what_to_do(tmp_path, fetch, files, cause):
    (tmp_path / "a.zip").write_text("an error page")
    with pytest.raises(UserError, match=f"(?s){cause}.*data=FOLDER"):
        fetch("m4raw", files)
