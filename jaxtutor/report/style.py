"""The look that all plots share."""

import contextlib
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import matplotlib
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

BLUE, ORANGE, GREEN, GREY, RED = "#1f63a8", "#d97a14", "#2c8757", "#6b7280", "#b8322a"
ESTIMATORS: dict[str, dict[str, Any]] = {
    "fqe": {"label": "FQE", "color": BLUE, "fmt": "o"},
    "wis": {"label": "WIS", "color": GREY, "fmt": "s"},
    "dualdice": {"label": "DualDICE", "color": "#8250a8", "fmt": "D"},
    "wdr": {"label": "Doubly robust", "color": "#1596a0", "fmt": "v"},
}


@contextlib.contextmanager
def plotting() -> Iterator[None]:
    """Draw and save inside this. Names stay text: never TeX, and set in the browser's fonts."""
    style: Any = {
        "text.parse_math": False,
        "svg.fonttype": "none",
        "svg.hashsalt": "jaxtutor",
        "font.size": 9,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.titlelocation": "left",
        "axes.titleweight": "bold",
        "legend.frameon": False,
    }
    with matplotlib.rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def panel(title: str, width: float, height: float) -> tuple[Figure, Axes]:
    """A figure of one plot, with its size in inches."""
    figure = Figure((width, height), layout="constrained")
    return figure, figure.add_subplot(title=title)


def each(table: pd.DataFrame, plot: Callable[[str, pd.DataFrame], Figure]) -> list[Figure]:
    """One figure for each data set in `table`."""
    return [plot(str(name), rows) for name, rows in table.groupby("dataset", sort=False)]
