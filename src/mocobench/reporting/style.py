"""What all figures share."""

from collections.abc import Iterable
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from mocobench.reporting.run import Run

# Okabe and Ito's colours, then Paul Tol's: both sets stay distinct with colour blindness.
COLOURS = (
    *("#777777", "#E69F00", "#56B4E9", "#009E73", "#D55E00", "#CC79A7", "#0072B2", "#000000"),
    *("#332288", "#999933", "#882255", "#44AA99"),
)
MARKERS = "os^DvPX"
RC: Any = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "pdf.fonttype": 42,
    # Users' names are text, even with dollar signs in them.
    "text.parse_math": False,
}
RESIDUAL_RANGE = 0.1
RESIDUAL_COLOURS = "magma"


def colours(run: Run) -> dict[str, str]:
    return dict(zip(run.methods, cycle(COLOURS)))


def look(run: Run, method: str) -> dict[str, Any]:
    """A method's colour and marker."""
    marker = MARKERS[list(run.methods).index(method) % len(MARKERS)]
    return {"color": colours(run)[method], "marker": marker}


def panels(count: int, columns: int, size: tuple[float, float]) -> tuple[Figure, list[Axes]]:
    """A figure of `count` panels, each of `size` inches, with room for a legend."""
    columns = min(columns, count)
    rows = -(-count // columns)
    figure = Figure((max(7, columns * size[0]), rows * size[1] + 0.5), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, index + 1) for index in range(count)]


def add_legend(figure: Figure, run: Run, methods: Iterable[str]) -> None:
    shown = [method for method in run.methods if method in set(methods)]
    keys = [Line2D([], [], ls="", **look(run, method)) for method in shown]
    figure.legend(
        keys, map(run.title, shown), loc="outside lower center", ncols=5 if len(shown) == 5 else 4
    )


def residual(image: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """The absolute error, as a fraction of the reference's peak."""
    return np.abs(image - reference) / reference.max()
