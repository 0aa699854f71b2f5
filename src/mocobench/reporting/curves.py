"""The figure of how each network learnt."""

from collections import defaultdict
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from mocobench.reporting.run import Run
from mocobench.reporting.style import COLOURS, panels
from mocobench.runs.records import CurvesRecord, MethodRecord


def training_curves(run: Run) -> Figure | None:
    """Each network's loss (dotted: a GAN's critic) and validation. Dots mark the weights kept."""
    entries = {
        run.title(entry.name) if entry.name in run.methods else entry.title: trainings
        for entry in run.record.methods_and_detector
        if (trainings := _trainings(entry))
    }
    if not entries:
        return None
    labels = dict.fromkeys(label for trainings in entries.values() for label, _ in trainings)
    colours = dict(zip(labels, cycle(COLOURS[1:])))
    figure, axes = panels(2 * len(entries), 4, (2.9, 2.2))
    for (title, trainings), losses, validation in zip(
        entries.items(), axes[::2], axes[1::2], strict=True
    ):
        losses.set(xlabel="Step", ylabel="Training loss")
        validation.set(xlabel="Step", ylabel="Validation")
        losses.set_title(title, loc="left", fontsize="medium")
        for label, fits in trainings:
            _draw(losses, validation, fits, colours[label])
        validation.set_visible(validation.has_data())
    keys = [Line2D([], [], color=colour) for colour in colours.values()]
    figure.legend(keys, colours, loc="outside lower center", ncols=4)
    return figure


def _trainings(entry: MethodRecord) -> list[tuple[str, list[CurvesRecord]]]:
    """Each network's fits, once, named by the scenarios that it served."""
    served, fits = defaultdict(list), {}
    for scenario, files in entry.scenarios.items():
        for fold in files.folds:
            if fold.curves:
                fits[key := repr(fold.curves)] = fold.curves
                served[key].append(scenario)
    return [
        ("all scenarios" if len(names) == len(entry.scenarios) else ", ".join(names), fits[key])
        for key, names in served.items()
    ]


def _draw(losses: Axes, validation: Axes, fits: list[CurvesRecord], colour: str) -> None:
    """Several fits follow each other."""
    done = 0
    for fit in filter(lambda fit: fit.steps, fits):
        steps = done + np.array(fit.steps)
        *earlier, last = np.array(fit.training, float).T
        for values in earlier:
            losses.plot(steps, values, ":", color=colour)
        losses.plot(steps, last, color=colour)
        if not np.isnan(values := np.array(fit.validation, float)).all():
            kept = [fit.steps.index(fit.kept)]
            validation.plot(steps, values, color=colour, marker="o", ms=4, markevery=kept)
        done = steps[-1]
