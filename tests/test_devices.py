import os
import tempfile

import pytest

from mocobench import devices


@pytest.fixture
def two_gpus(tmp_path, monkeypatch):
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho GPU-a; echo GPU-b\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    devices.visible_gpus.cache_clear()
    yield
    devices.visible_gpus.cache_clear()


def test_hidden_gpus_are_not_used(two_gpus):
    assert devices.resolve_device("auto") == "cpu"


def test_jobs_at_one_time_get_a_gpu_each(two_gpus):
    del os.environ["CUDA_VISIBLE_DEVICES"]
    assert devices.resolve_device("auto") == "cuda"
    with devices.own_gpu():
        assert os.environ["CUDA_VISIBLE_DEVICES"] == "GPU-a"
        with devices.own_gpu():
            assert os.environ["CUDA_VISIBLE_DEVICES"] == "GPU-b"
    with devices.own_gpu():
        assert os.environ["CUDA_VISIBLE_DEVICES"] == "GPU-a"
