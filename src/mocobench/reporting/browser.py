"""The pictures and numbers behind the report's case browser."""

from base64 import b64encode
from io import BytesIO
from typing import Any

import numpy as np
from matplotlib import colormaps
from PIL import Image

from mocobench.core.stored_result import StoredResult
from mocobench.reporting.case_arrays import CaseArrays
from mocobench.reporting.case_figures import results_of
from mocobench.reporting.run import Run
from mocobench.reporting.style import RESIDUAL_COLOURS, RESIDUAL_RANGE, residual

# Cases are embedded, the most telling first, until their pictures take this many bytes.
BUDGET = 12_000_000
MOST_CASES = 120


def browser_data(run: Run) -> dict[str, Any]:
    worst = _worst_cases(run)
    medians = [(scenario, run.median_case(scenario)) for scenario in run.scenarios]
    others = [(scenario, case) for case in run.cases for scenario in run.scenarios]
    wanted = [(scenario, case) for (scenario, _), case in worst.items()] + medians + others
    cases, size, shown = [], 0, run.with_cases
    for scenario, case in [key for key in dict.fromkeys(wanted) if key[0] in shown][:MOST_CASES]:
        entry = _case(run, scenario, case)
        entry["worstFor"] = [
            method for method in run.methods if worst.get((scenario, method)) == case
        ]
        if (size := size + len(str(entry))) > BUDGET:
            break
        cases.append(entry)
    order = list(run.scenarios)
    return {
        "cases": sorted(cases, key=lambda entry: (order.index(entry["scenario"]), entry["case"])),
        "total": len(others),
        "methods": [{"name": name, "title": run.title(name)} for name in run.methods],
    }


def data_url(image: Image.Image, **options: Any) -> str:
    buffer = BytesIO()
    image.save(buffer, "webp", **options)
    return f"data:image/webp;base64,{b64encode(buffer.getvalue()).decode()}"


def _worst_cases(run: Run) -> dict[tuple[str, str], str]:
    metric = run.main_metric
    scored = run.scores.dropna(subset=metric.name)
    ranked = scored.sort_values(metric.name, ascending=metric.higher_is_better, kind="stable")
    return ranked.groupby(["scenario", "method"], sort=False)["case"].first().to_dict()


def _case(run: Run, scenario: str, case: str) -> dict[str, Any]:
    truth = CaseArrays.load(run.case_path(scenario, case))
    reference = truth.reference
    spectrum = np.linalg.norm(truth.kspace, axis=0)
    results = results_of(run, scenario, case)
    views = {}
    rows = run.scores[(run.scores["scenario"] == scenario) & (run.scores["case"] == case)]
    for _, row in rows.iterrows():
        if row["status"] != "ok":
            views[row["method"]] = {"caption": f"{row['status']}: {row['reason']}"}
            continue
        caption = " · ".join(f"{m.heading} {m.show(row[m.name])}" for m in run.table_metrics)
        if (image := results.get(row["method"], StoredResult()).image) is None:
            views[row["method"]] = {"caption": f"{caption} · no picture"}
            continue
        views[row["method"]] = {
            "image": _picture(image / reference.max(), quality=90),
            "residual": _picture(residual(image, reference) / RESIDUAL_RANGE, RESIDUAL_COLOURS),
            "caption": caption,
        }
    detection = run.result_path("detector", scenario, case) if run.record.detector else None
    found = StoredResult.load(detection).mask if detection and detection.exists() else None
    return {
        "scenario": scenario,
        "case": case,
        "reference": _picture(reference / reference.max(), quality=90),
        "kspace": _picture(1 + np.log10(spectrum / spectrum.max() + 1e-9) / 4),
        "lines": len(truth.shots),
        "corrupted": _numbers(truth.mask),
        "detected": _numbers(found),
        "views": views,
    }


def _numbers(lines: np.ndarray | None) -> list[int]:
    return [] if lines is None else np.flatnonzero(lines).tolist()


def _picture(values: np.ndarray, colours: str = "gray", quality: int = 70) -> str:
    pixels = colormaps[colours](values.clip(0, 1), bytes=True)[..., :3]
    return data_url(Image.fromarray(pixels), quality=quality, method=1)
