"""Runs that never ran, with 12 subjects, for tests of what tables say."""

from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from mocobench.config import load_settings
from mocobench.core.files import write_json
from mocobench.plugins.declaration import read_method
from mocobench.plugins.discovery import find_method
from mocobench.reporting.run import Run
from mocobench.reporting.tables import COSTS

CASES = 12
PSNR = {"name": "psnr", "title": "PSNR", "summary": "", "unit": "dB", "percent": False}


def made_up(edit=lambda record: None, **given):
    """The run of some settings, with each method 1 dB ahead of the one before."""
    settings = load_settings(given)
    record = {
        "settings": settings.model_dump(mode="json", exclude={"motion", "parameters"}),
        "data": {"description": "", "subjects": {}, "checksums": {}},
        "cases": list(map(str, range(CASES))),
        "scenarios": [_scenario(name, settings) for name in settings.scenarios],
        "methods": [_method(name, settings) for name in settings.methods],
        "detector": None,
        "metrics": [PSNR | {"in_table": True, "higher_is_better": True}],
        "versions": {"mocobench": "0.1", "nilearn": "0.1"},
    } | dict.fromkeys(("date", "commit", "hardware"), "")
    edit(record)
    with TemporaryDirectory() as folder:
        write_json(Path(folder, "run.json"), record)
        run = Run(folder)
    run.scores = pd.DataFrame(
        {"scenario": scenario, "method": method, "case": n, "subject": n, "slice": n}
        | {"psnr": 30 + rank * (1 + n / 99), "status": "ok", "reason": None}
        | {"corrupted_lines": 32, "device": "cpu", "backend": None}
        | dict.fromkeys(COSTS, 1.0)
        for scenario in run.scenarios
        for rank, method in enumerate(run.methods)
        for n in range(CASES)
    )
    return run


def _scenario(name, settings):
    scored = settings.motion[name]
    motion = {"settings": scored.model_dump(), "training": scored.for_training().model_dump()}
    return {"name": name, "family": name, "cases": name} | motion


def _method(name, settings):
    method = read_method(find_method(name))
    values = method.resolve(settings.parameters.get(name, {}))
    files = {"results": name, "parameters": values, "model": name if method.is_trained else None}
    return {
        "name": name,
        "title": method.title,
        "method": name,
        "bound": method.needs("truth"),
        "motion_model": method.motion_model,
        "mask": None,
        "select": None,
        "candidates": [values],
        "defaults": method.resolve({}),
        "scenarios": dict.fromkeys(settings.scenarios, files),
    }
