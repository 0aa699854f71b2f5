import h5py
import numpy as np
import pytest

from mocobench.core.files import atomic, read_json, write_json
from mocobench.core.store import read_record, write_record
from mocobench.errors import UserError


@pytest.fixture
def record(tmp_path):
    write_record(tmp_path / "a.h5", {"image": np.arange(5000.0), "name": "é", "nothing": None})
    return tmp_path / "a.h5"


def test_a_record_comes_back_whole(record):
    fields = read_record(record)
    assert fields.pop("image").tolist() == list(range(5000))
    assert fields == {"name": "é", "nothing": None}


@pytest.mark.parametrize(
    "damage", [lambda b: b[:-100], lambda b: b[:20000] + b"x" + b[20001:], lambda b: b""]
)
def test_a_damaged_record_is_named(record, damage):
    record.write_bytes(damage(record.read_bytes()))
    with pytest.raises(UserError, match=r"a\.h5 is damaged"):
        read_record(record)


def test_a_newer_format_is_named(record, tmp_path):
    with h5py.File(record, "r+") as file:
        file.attrs["format_version"] = 99
    write_json(tmp_path / "a.json", {"format_version": 99})
    for read, path in ((read_record, record), (read_json, tmp_path / "a.json")):
        with pytest.raises(UserError, match=f"{path.name} has format version 99.*Upgrade"):
            read(path)


def test_a_failed_write_leaves_the_earlier_file_and_nothing_else(record):
    before = record.read_bytes()

    def write():
        with atomic(record) as scratch:
            scratch.write_text("half")
            raise OSError("No space left on device")

    with pytest.raises(OSError, match="No space"):
        write()
    assert list(record.parent.iterdir()) == [record]
    assert record.read_bytes() == before
