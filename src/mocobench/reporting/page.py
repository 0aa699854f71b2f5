"""`report.html`: one file that opens offline."""

import json
from pathlib import Path

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from PIL import Image

from mocobench.privacy import without_paths
from mocobench.reporting import prose, tables
from mocobench.reporting.browser import browser_data, data_url
from mocobench.reporting.run import Run
from mocobench.reporting.style import RESIDUAL_RANGE


def render_page(
    run: Run, main: list[tables.Table], comparisons: pd.DataFrame, captions: dict[Path, str]
) -> str:
    templates = FileSystemLoader(Path(__file__).with_name("templates"))
    environment = Environment(loader=templates, autoescape=True, undefined=StrictUndefined)
    metrics = sorted(run.table_metrics, key=lambda metric: metric != run.main_metric)
    parameters = {
        method.name: {name: files.parameters for name, files in method.scenarios.items()}
        if method.select
        else method.candidates[0]
        for method in run.record.methods_and_detector
    }
    motion = {
        name: scenario.settings.as_settings()
        | {"training": scenario.training and scenario.training.as_settings()}
        for name, scenario in run.scenarios.items()
    }
    settings = run.settings.model_dump() | {"motion": motion, "parameters": parameters}
    return environment.get_template("report.html").render(
        record=without_paths(run.record.model_dump()),
        main=main,
        paired=[tables.paired(run, comparisons, s, m) for m in metrics for s in run.scenarios],
        tests=prose.describe_tests(run),
        further=[tables.further_metrics(run), tables.detector(run), tables.estimates(run)],
        figures={path.stem: (_embed(path), text) for path, text in captions.items()},
        browser=browser_data(run),
        residual_percent=round(100 * RESIDUAL_RANGE),
        settings=json.dumps(without_paths(settings), indent=2, ensure_ascii=False),
        paragraph=prose.methods_paragraph(run),
    )


def _embed(path: Path) -> str:
    with Image.open(path) as image:
        return data_url(image, quality=88, method=1)
