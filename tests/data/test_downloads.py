import hashlib
import shutil
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread

import pytest

from mocobench.data.catalog import build_catalog
from mocobench.data.settings import DataSettings
from mocobench.data.sources import SOURCES
from mocobench.errors import UserError
from tests.scan_files import heads, write_m4raw, write_nifti


@pytest.fixture
def fetch(tmp_path, monkeypatch):
    """Catalogue a source whose files a local server offers from `tmp_path`."""
    monkeypatch.setenv("MOCOBENCH_DATA", str(tmp_path / "the cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

        def fetch(name, files):
            url = f"http://127.0.0.1:{server.server_port}/{{}}"
            monkeypatch.setitem(SOURCES, name, replace(SOURCES[name], url=url, files=files))
            return build_catalog(DataSettings(source=name, split=(0, 0, 1)), 0)

        yield fetch
        server.shutdown()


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
