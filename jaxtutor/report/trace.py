"""The page of `experiments.trace`, and the calibration plot that the screen shares."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from jaxtutor.report import page, style


def render(record: Mapping[str, Any], tables: Mapping[str, pd.DataFrame]) -> str:
    tables = page.labelled(tables)
    with style.plotting():
        return page.render(
            "trace.html",
            record,
            metrics=tables["metrics"],
            calibration=style.each(tables["calibration"], calibration_plot),
            curves=style.each(tables["epochs"], _curves),
        )


def calibration_plot(title: str, bins: pd.DataFrame) -> Figure:
    figure, axes = style.panel(title, 5.4, 3.4)
    axes.plot([0, 1], [0, 1], color=style.GREY, linestyle=":", linewidth=1)
    for (model, seed), rows in bins.groupby(["model", "seed"], sort=False):
        (line,) = axes.plot(rows.predicted, rows.observed, label=f"{model}, seed {seed}")
        area = 8 + 120 * rows.answers / rows.answers.max()
        axes.scatter(rows.predicted, rows.observed, area, color=line.get_color())
    axes.set(xlabel="Predicted chance (dot area: answers)", ylabel="Share answered right")
    axes.legend()
    return figure


def _curves(title: str, epochs: pd.DataFrame) -> Figure:
    figure, axes = style.panel(title, 5.4, 3.4)
    for _, rows in epochs.groupby(["model", "seed", "member"]):
        axes.plot(rows.epoch, rows.valid_loss, color=style.BLUE, alpha=0.6, marker=".")
    axes.set(xlabel="Epoch", ylabel="Validation log loss")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure
