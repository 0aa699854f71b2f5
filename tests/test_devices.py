"""Fake programs stand in for `nvidia-smi`, and for the Python that asks torch."""

import os
import sys
import tempfile
from functools import partial

import pytest

from mocobench import devices
from mocobench.errors import UserError
from mocobench.library.correcting import load_corrector


def program(path, script):
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return str(path)


@pytest.fixture
def two_gpus(tmp_path, monkeypatch):
    """Gives a function that says on which of them torch runs."""
    program(tmp_path / "nvidia-smi", "echo GPU-a; echo GPU-b")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(devices, "DRIVER_FILES", ())
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    del os.environ["CUDA_VISIBLE_DEVICES"]

    def runs_on(pattern):
        script = (
            f"echo >> {tmp_path}/asked; case $CUDA_VISIBLE_DEVICES in {pattern}) exit 0;; esac\n"
            "echo 'RuntimeError: no kernel image' >&2; exit 1"
        )
        monkeypatch.setattr(sys, "executable", program(tmp_path / "python", script))

    caches = devices.visible_gpus, devices._fault
    for cached in caches:
        cached.cache_clear()
    yield runs_on
    for cached in caches:
        cached.cache_clear()


@pytest.mark.parametrize("absent", ["hidden", "no driver"])
def test_torch_is_not_asked_where_there_can_be_no_gpu(absent, two_gpus, tmp_path):
    two_gpus("*")
    if absent == "hidden":
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
    else:
        (tmp_path / "nvidia-smi").unlink()
    assert devices.resolve_device("auto") == "cpu"
    assert not (tmp_path / "asked").exists()


def test_the_real_torch_overrules_nvidia_smi(two_gpus):
    os.environ["CUDA_VISIBLE_DEVICES"] = "GPU-a"
    assert devices.resolve_device("auto") == "cpu"


def test_cuda_is_refused_with_torchs_reason(two_gpus):
    two_gpus("none")
    with pytest.raises(UserError, match=r"no kernel image.*Choose the device cpu"):
        devices.resolve_device("cuda")
    with pytest.raises(UserError, match="no kernel image"), devices.own_gpu():
        pass


def test_a_gpu_that_torch_cannot_run_on_is_passed_over(two_gpus):
    two_gpus("GPU-b")
    with devices.own_gpu():
        assert os.environ.pop("CUDA_VISIBLE_DEVICES") == "GPU-b"
    assert devices.resolve_device("auto") == "cuda"
    assert os.environ["CUDA_VISIBLE_DEVICES"] == "GPU-b"


def test_jobs_at_one_time_get_a_gpu_each(two_gpus):
    two_gpus("*")
    assert devices.resolve_device("auto") == "cuda"
    with devices.own_gpu():
        assert os.environ["CUDA_VISIBLE_DEVICES"] == "GPU-a"
        with devices.own_gpu():
            assert os.environ["CUDA_VISIBLE_DEVICES"] == "GPU-b"
    with devices.own_gpu():
        assert os.environ["CUDA_VISIBLE_DEVICES"] == "GPU-a"


def test_a_run_on_cuda_stops_before_any_job_where_there_is_none(project, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert "no NVIDIA GPU is visible" in project.run(device="cuda", fails=True)
    assert not project.out.exists()


def test_no_gpu_is_sought_for_a_method_that_has_no_use_for_one(two_gpus, tmp_path):
    two_gpus("*")
    rigid, corrupted = (
        partial(load_corrector, name, None, None, {}, magnitudes=None, unchecked=False)
        for name in ("rigid", "corrupted")
    )
    assert rigid(device="auto").method.device == "cpu"
    assert not (tmp_path / "asked").exists()
    assert corrupted(device="auto").method.device == "cuda"
