"""Pieces of the plots that compare methods, coloured by their kind."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jaxtutor.report import style

KINDS: dict[str, dict[str, Any]] = {
    "control": {"color": style.GREY, "label": "control"},
    "privileged": {"color": style.RED, "label": "privileged"},
    "item": {"color": style.BLUE, "label": "item-level"},
    "tracer": {"color": style.ORANGE, "label": "tracer's forecast"},
    "path": {"color": style.GREEN, "label": "path-level"},
    "planner": {"color": "black", "label": "planner"},
}


def dots(title: str, scores: pd.DataFrame, value: str, high: str) -> tuple[Figure, Axes]:
    """A row for each method, with the column `value` and an interval up to `high`."""
    scores = scores.dropna(subset=value).sort_values(value).reset_index()
    figure, axes = style.panel(title, 5.4, 1.3 + 0.19 * len(scores))
    for kind, rows in scores.groupby("kind"):
        spread = np.maximum(rows[high] - rows[value], 0)
        axes.errorbar(
            rows[value], rows.index, xerr=spread, fmt="o", markersize=4, **KINDS[str(kind)]
        )
    axes.set_yticks(scores.index, scores.method)
    return figure, axes


def with_legend(figure: Figure) -> Figure:
    handles, labels = figure.axes[0].get_legend_handles_labels()
    if handles:
        figure.legend(
            handles,
            labels,
            loc="outside lower center",
            ncols=5,
            columnspacing=0.8,
            handletextpad=0.3,
        )
    return figure
