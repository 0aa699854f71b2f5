import pytest

from mocobench.cli import main
from mocobench.errors import UserError
from mocobench.plugins.declaration import read_method
from mocobench.plugins.discovery import find_method, find_plugins
from mocobench.plugins.method import Method
from tests.helpers import phantom_case

TYPED = """
def correct(scan, *, steps: int = 3, rate=0.5, on=False, kind: Literal["a", "b"] = "a"): ...
"""


def test_parameters_are_converted_from_the_command_lines_text(project):
    method = read_method(project.add_method("mine", TYPED))
    values = method.resolve({"steps": "7", "rate": "1e-3", "on": "true"})
    assert values == {"steps": 7, "rate": 0.001, "on": True, "kind": "a"}


@pytest.mark.parametrize(
    ("chosen", "message"),
    [
        ({"step": 1}, "Did you mean 'steps'"),
        ({"steps": 1.5}, "integer"),
        ({"kind": "c"}, "'a' or 'b'"),
    ],
)
def test_a_wrong_parameter_is_named(chosen, message, project):
    with pytest.raises(UserError, match=message):
        read_method(project.add_method("mine", TYPED)).resolve(chosen)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def correct(scan:", "line 1"),
        ("def fix(scan): ...", "needs a function such as"),
        ("def correct(scan, reference): ...", "supplies only: scan, mask, model, truth"),
        ("def correct(scan, model): ...", "needs all of network"),
    ],
)
def test_a_file_that_is_no_method_says_why(source, message, project):
    with pytest.raises(UserError, match=f"mine.py.*{message}"):
        read_method(project.add_method("mine", source))


def test_a_file_saved_on_windows_runs(project):
    path = project.add_method("Mine", "")
    path.write_bytes("\ufeff# é\r\ndef correct(scan):\r\n\treturn scan.image()\r\n".encode())
    assert Method(find_method("Mine"), {}).correct(phantom_case().scan, 0).image.shape == (64, 64)


def test_a_scan_leads_to_no_truth():
    scan = phantom_case().scan
    assert set(vars(scan)) == {"kspace", "shots", "spacing", "echoes", "order_known", "companions"}
    assert not scan.companions


def test_another_package_adds_a_method_through_an_entry_point(project, monkeypatch):
    site = project.folder / "site"
    for name, text in {
        "lab/__init__.py": "GAIN = 2",
        "lab/double.py": "from . import GAIN\ndef correct(scan): return GAIN * scan.image()",
        "lab-1.dist-info/METADATA": "Name: lab\nVersion: 1\n",
        "lab-1.dist-info/entry_points.txt": "[mocobench.methods]\ntwice = lab.double\n",
    }.items():
        (site / name).parent.mkdir(parents=True, exist_ok=True)
        (site / name).write_text(text)
    monkeypatch.syspath_prepend(site)
    scan = phantom_case().scan
    assert Method(find_method("twice"), {}).correct(scan, 0).image.equal(2 * scan.image())


def test_the_listing_shows_parameters_and_survives_a_broken_file(project, capsys):
    project.add_method("broken", "def correct(")
    project.add_method("_helper", "")
    main(["methods"])
    listing = capsys.readouterr().out
    assert "low_band: float = 0.2" in listing
    assert "broken: cannot be used" in listing
    assert "_helper" not in find_plugins("methods")


@pytest.mark.parametrize("name", ["af", "../up", "_hidden", "detector"])
def test_a_new_method_replaces_nothing_and_stays_in_its_folder(name, project):
    with pytest.raises(SystemExit, match=r"already is|will not do"):
        main(["new-method", name])
    assert not list(project.folder.rglob("*.py"))
