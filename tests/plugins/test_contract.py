import pytest

from mocobench.cli import main
from mocobench.plugins.discovery import find_plugins


@pytest.mark.parametrize("name", find_plugins("methods"))
def test_every_built_in_method_keeps_the_contract(name, capsys):
    main(["check", name])
    assert capsys.readouterr().out.count("  ok  ") >= 7


@pytest.mark.parametrize(
    ("body", "check", "advice"),
    [
        ("return scan.kspace", "right shape", "Return shape (64, 64)"),
        ("return scan.image() / 0", "right shape", "NaN or infinity"),
        ("scan.image()", "right shape", "returned nothing"),
        ("return scan.image().T", "odd and non-square", "Return shape (65, 51)"),
        ("return scan.image() / scan.image().abs().max()", "intensity scale", "multiply back"),
        ("return 64 * scan.image()", "intensity scale", "64 times as bright"),
        ("scan.kspace[0, 0] = 0; return scan.image()", "input left unchanged", ".clone()"),
        ("return scan.image() * (1 + time.time() % 1e-2)", "same seed", "Two runs differ"),
        ("return scan.reference", "right shape", "Mend line 3 of mine.py"),
    ],
)
def test_each_fault_is_named_with_its_remedy(body, check, advice, project, capsys):
    project.add_method("mine", f"import time\ndef correct(scan):\n    {body}\n")
    with pytest.raises(SystemExit, match="Mend the failures above in: mine"):
        main(["check", "mine"])
    (line,) = (line for line in capsys.readouterr().out.splitlines() if check in line)
    assert "FAILED" in line
    assert advice in line


def test_random_numbers_from_any_global_generator_repeat(project, capsys):
    noise = "random.random() + numpy.random.rand() + float(torch.rand(1))"
    body = (
        f"import random, numpy, torch\ndef correct(scan): return scan.image() * (1 + ({noise}) / 9)"
    )
    project.add_method("mine", body)
    main(["check", "mine"])
    assert "FAILED" not in capsys.readouterr().out
