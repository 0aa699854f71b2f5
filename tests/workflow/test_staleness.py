"""A change reruns all that it touches, and nothing else."""

import os
import shutil
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import torch

from mocobench import Run
from mocobench.core.files import read_json
from mocobench.core.journal import Journal
from mocobench.data import survey
from mocobench.data.cataloguing import build_catalog
from mocobench.data.settings import DataSettings
from mocobench.data.slice_choice import choose_slices
from mocobench.project import PROJECT
from tests.project import counting
from tests.scan_files import heads, write_nifti

# Each scales the image by a number that it gets in a way of its own.
SOURCES = {
    "parameter": ("", 'float(subprocess.getoutput("cat < " + weights))', ', weights="by_name"'),
    "joined": ("", 'float(torch.load(HERE / "w" / "net.pt"))', ""),
    "formatted": ("", 'float(np.load(f"{HERE}/w/net{1 + 1}.npy"))', ""),
    "hdf5": ("import h5py", 'h5py.File("gain.h5")["gain"][()]', ""),
    "folder": ("", 'len(list(Path("outcomes").glob("*")))', ""),
    "program": ("", 'float(subprocess.check_output([HERE / "gainer"]))', ""),
    "on_path": ("", 'float(subprocess.check_output("elsewhere --quiet", shell=True))', ""),
    "module": ("import lab", "lab.GAIN", ""),
    "helper": ("import _help", "_help.GAIN", ""),
    "library": ("import PIM", "PIM.GAIN", ""),
    "optional": ("", '1 + os.path.exists("extra")', ""),
    "declared": ('DEPENDS_ON = ["w/deep"]', 'float(subprocess.getoutput("cat */w/d*/*"))', ""),
}
# These change files, or look at some that change, and still depend on none.
BYSTANDERS = {
    "plain": ("", "1", ""),
    "reads_back": ("", 'os.system("date +%N >now") + bool(Path("now").read_text())', ""),
    "scratch": ("", 'Path("scratch").write_text(str(os.getpid())) * 0 + 1', ""),
}
TEMPLATE = """
import os, subprocess, numpy as np, torch
from pathlib import Path
HERE = Path(__file__).parent
{}
def correct(scan{}):
    {}
    return scan.image() * ({})
"""


def set_gains(gain):
    def write(name, text, mode=0o644):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
        Path(name).chmod(mode)

    for name in ("by_name", "methods/w/deep/gain", f"outcomes/{gain}"):
        write(name, str(gain))
    for name in ("methods/gainer", "bin/elsewhere"):
        write(name, f"#!/bin/sh\necho {gain}", 0o755)
    for name in ("lib/lab.py", "methods/_help.py", "site-packages/PIM/__init__.py"):
        write(name, f"GAIN = {gain}" + " " * gain)  # Python goes by size and second.
    write("site-packages/pimlow.dist-info/METADATA", f"Name: pimlow\nVersion: {gain}")
    write("site-packages/pimlow.dist-info/RECORD", "PIM/__init__.py,,")
    torch.save(torch.tensor(gain), "methods/w/net.pt")
    np.save("methods/w/net2.npy", gain)
    with h5py.File("gain.h5", "w") as file:
        file["gain"] = gain
    if gain > 1:
        write("extra", "")


def test_whatever_a_method_uses_reruns_it_and_no_other(project, monkeypatch):
    for variable, folders in {"PYTHONPATH": ["lib", "site-packages"], "PATH": ["bin"]}.items():
        for folder in folders:
            monkeypatch.setenv(variable, str(project.folder / folder), os.pathsep)
    methods = SOURCES | BYSTANDERS
    for name, (top, gain, parameters) in methods.items():
        project.add_method(name, TEMPLATE.format(top, parameters, counting(name), gain))
    settings = {"methods": list(methods), "n_test": 1}
    set_gains(1)
    project.run(**settings)
    project.add_method("unused", "def correct(scan): ...")
    with Path("methods/plain.py").open("a") as file:
        file.write("# A thought.\n")
    assert "Nothing to be done" in project.run(**settings)

    set_gains(2)
    project.run(**settings)
    assert project.calls() == dict.fromkeys(SOURCES, 2) | dict.fromkeys(BYSTANDERS, 1)
    run = Run(project.out)
    peaks = {name: run.result(name, "light", "test-0000").image.max() for name in methods}
    assert {name: peaks[name] / peaks["plain"] for name in SOURCES} == dict.fromkeys(SOURCES, 2)


@pytest.fixture
def three_scans(project):
    for person in range(3):
        write_nifti(f"scans/sub-{person}_T2w.nii", heads(person))
    return project.folder / "scans"


def test_only_the_content_of_scans_counts(project, three_scans):
    Path("scans/manifest.csv").write_text(
        "file,split\nsub-0_T2w.nii,train\nsub-1_T2w.nii,validation\nsub-2_T2w.nii,test"
    )
    project.add_learner("learner")
    settings = {"methods": ["learner"], "n_test": 1, "n_train": 1}
    project.run(data="scans", **settings)
    first = project.scores()

    Path("scans/sub-2_T2w.nii").touch()
    Path("scans").rename("renamed")
    assert "Nothing to be done" in project.run(data="renamed", **settings)

    scan = Path("renamed/sub-2_T2w.nii")
    stat = scan.stat()
    write_nifti(scan, heads(7))
    os.utime(scan, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert scan.stat().st_size == stat.st_size
    project.run(data="renamed", **settings)
    assert project.calls() == {"train": 1, "learner": 2}
    for column in ("mae", "case_id"):
        assert project.scores()[column].item() != first[column].item()


def test_more_cases_or_metrics_keep_finished_work_and_clean_frees_the_rest(project):
    project.add_learner("learner")
    for name in ("one", "two"):
        project.add_method(
            name, f"def score(image):\n    {counting(name)}\n    return 1", "metrics"
        )
    project.run(methods=["learner"], metrics=["one"], n_test=1)
    first = project.scores()
    settings = {"methods": ["learner"], "metrics": ["one", "two"], "n_test": 2}
    project.run(resources={"job_seconds": 1}, **settings)
    assert project.calls() == {"train": 1, "learner": 2, "one": 2, "two": 2}
    pd.testing.assert_frame_equal(project.scores()[first.columns][:1], first)
    assert project.scores()[["commit", "hardware", "case_id"]].notna().all(axis=None)

    mine = project.out / "work" / "correct" / "notes.txt"
    mine.write_text("mine")
    stored = set(project.out.rglob("*"))
    assert project.command("clean", "out", "-n").startswith("Would free")
    assert set(project.out.rglob("*")) == stored
    assert project.command("clean", "out").startswith("Freed")
    assert [len(list(project.out.glob(f"work/{r}/*"))) for r in ("simulate", "correct")] == [1, 2]
    assert mine.exists()
    assert len(list(project.out.glob("previous/*/table1.md"))) == 1
    assert "Nothing to be done" in project.run(**settings)

    shutil.move(shutil.copytree(project.out, "copy", copy_function=shutil.copy), "moved")
    project.run(**settings | {"out": "moved", "n_test": 3})
    assert project.calls() == {"train": 1, "learner": 3, "one": 3, "two": 3}


@pytest.mark.parametrize("module", ["inr/fitting.py", "reporting/latex.py", "cli.py"])
def test_a_job_depends_on_the_modules_that_it_imported(module, smoke):
    users = set()
    for receipt in smoke.glob("work/shelf/receipts/*.json"):
        for entry in read_json(receipt)["entries"]:
            facts = read_json(smoke / "work/shelf/facts" / f"{entry.split('.')[2]}.json")["facts"]
            users |= (
                {receipt.stem.partition("-")[0]} if f"file {{package}}/{module}" in facts else set()
            )
    fits = {f"{name}_{motion}" for name in ("im_moco", "ddo_in") for motion in ("light", "heavy")}
    expected = {"inr/fitting.py": fits, "reporting/latex.py": {"tables"}}
    assert users == expected.get(module, set())


def test_cleaning_keeps_all_that_a_released_run_points_to(project):
    shutil.copytree(PROJECT / "tests" / "stored" / "1" / "run", project.out)
    stored = set(project.out.rglob("*.h5"))
    spare = project.out / "work" / "train" / "unet-0123456789ab.h5"
    spare.write_bytes(bytes(5000))
    assert project.command("clean", "out") == "Freed 5.00kB in out.\n"
    assert set(project.out.rglob("*.h5")) == stored


def test_a_catalog_that_was_cut_short_reads_no_scan_again(three_scans, tmp_path, monkeypatch):
    read = []

    def choose(volume, *arguments):
        read.append(volume)
        if len(read) == 3:
            raise KeyboardInterrupt
        return choose_slices(volume, *arguments)

    def catalogue():
        monkeypatch.setattr(survey, "JOURNAL", Journal())
        survey.JOURNAL.open(tmp_path / "journal")
        return build_catalog(DataSettings(folder=three_scans), 0)

    whole = build_catalog(DataSettings(folder=three_scans), 0)
    monkeypatch.setattr(survey, "choose_slices", choose)
    with pytest.raises(KeyboardInterrupt):
        catalogue()
    with (tmp_path / "journal").open("a") as journal:
        journal.write('\n{"cut sho')
    assert catalogue() == whole
    assert len(read) == 4
