"""Settings as people type them, and Ctrl-C."""

import os
import signal
import subprocess
import sys

import pytest
from snakemake.cli import parse_config
from snakemake.settings.types import ConfigSettings

from mocobench.command_line import as_typed, part_settings
from mocobench.config import load_settings
from mocobench.project import PROJECT
from tests.project import MOCOBENCH, wait_for

WAITS = "import time\ndef correct(scan):\n    open('out/waiting', 'w')\n    time.sleep(600)\n"


def typed(line, *files):
    """The settings that `mocobench run` ends with, by way of Snakemake's own parser."""
    entries, _ = part_settings(line.split())
    given = ConfigSettings(parse_config(entries), files, entries)
    return load_settings(as_typed(given.overwrite_config, given.configfiles, given.config_args))


@pytest.mark.parametrize(
    "names", ["af, rigid", "af ,rigid", "af , rigid", "af rigid", "[af, rigid]"]
)
def test_a_list_that_the_shell_split(names):
    settings = typed(f"methods={names} n_test=3")
    assert (settings.methods, settings.n_test) == (["af", "rigid"], 3)


def test_an_option_ends_a_value():
    words = ["a=[1,", "-2]", "-n", "--cores", "2", "note=two", "words"]
    assert part_settings(words) == (["a=[1, -2]", "note=two words"], ["-n", "--cores", "2"])


@pytest.mark.parametrize("target", ["table1.md", "a b/report.html", "work/train/a-0123456789ab.h5"])
def test_a_target_ends_a_value(target):
    assert part_settings(["out=.", target]) == (["out=."], [target])


def test_dotted_keys_add_to_the_preset_and_to_each_other():
    settings = typed(
        "preset=open-ms dataset.matrix=128 dataset.height=[0.5, 0.6] dataset.manifest=007 "
        "parameters.unet.train.train_steps=5 motion.light.through_plane=true"
    )
    dataset = settings.dataset
    assert (dataset.source, dataset.matrix, dataset.height) == ("open-ms", 128, (0.5, 0.6))
    assert str(dataset.manifest) == "007"
    assert settings.parameters["unet"]["train.train_steps"] == "5"
    assert settings.motion["light"].through_plane is True


@pytest.mark.parametrize("text", ["2024_01", "007", "1e3", "1.10", "True", "[old]", "a: b", "a #2"])
def test_a_name_stays_as_it_was_typed(text):
    settings = typed(f"data={text} out={text} note={text}")
    assert [str(settings.data), str(settings.out), settings.note] == [text] * 3


def test_a_name_in_a_file_stays_as_it_was_written(tmp_path):
    (tmp_path / "a.yaml").write_text("data: 2024_01\nout: 010\nmethods: [007, af]\nseed: 1_0\n")
    settings = typed("out=1e3", tmp_path / "a.yaml")
    assert (str(settings.data), str(settings.out), settings.seed) == ("2024_01", "1e3", 10)
    assert settings.methods == ["007", "af"]


def test_snakemake_itself_keeps_a_folders_name(project):
    command = [sys.executable, "-m", "snakemake", "-n", "-s", PROJECT / "Snakefile"]
    options = ["--quiet", "host", "--config", "out=2024_01"]
    run = subprocess.run([*command, *options], capture_output=True, text=True)
    assert " 2024_01/work/" in run.stdout + run.stderr


# Until the first job has set its handler, Python itself would print a traceback.
@pytest.mark.parametrize("moment", ["work/shelf/catalog", "waiting"])
def test_ctrl_c_ends_a_run_quietly(moment, project):
    project.add_method("waits", WAITS)
    with project.start(methods=["waits"]) as process:
        wait_for(project, moment, process)
        os.killpg(process.pid, signal.SIGINT)
        output = process.communicate(timeout=60)[0]
    logs = "".join(path.read_text() for path in project.out.glob("logs/*/*.log"))
    assert process.returncode
    for word in ("Traceback", "KeyboardInterrupt", "Exception", 'File "'):
        assert word not in output + logs


def test_ctrl_c_ends_a_command_quietly(project):
    project.add_method("waits", WAITS)
    project.out.mkdir()
    with subprocess.Popen([*MOCOBENCH, "check", "waits"], stderr=subprocess.PIPE) as process:
        wait_for(project, "waiting", process)
        process.send_signal(signal.SIGINT)
        assert process.communicate()[1] == b""
    assert process.returncode == 130
