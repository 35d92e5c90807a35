"""Renders a template, with its tables and figures, as one self-contained page."""

import base64
import io
import numbers
from collections.abc import Mapping
from typing import Any

import jinja2
import pandas as pd
from matplotlib.figure import Figure


def render(template: str, record: Mapping[str, Any], **context: Any) -> str:
    """Fills `templates/<template>`, which extends `base.html`. All text is escaped."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("jaxtutor.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(cell=cell, image=_data_url)
    environment.globals.update(labelled=labelled)
    environment.tests["numeric"] = pd.api.types.is_numeric_dtype
    return environment.get_template(template).render(record=record, **context)


def labelled(tables: Mapping[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """The tables with their `synthetic` column folded into the data set's name."""

    def fold(table: pd.DataFrame) -> pd.DataFrame:
        table = table.drop(columns="protocol", errors="ignore")  # the page's heading names it
        if not {"dataset", "synthetic"} <= {*table.columns}:
            return table
        names = table.dataset.mask(table.synthetic.eq(True), table.dataset + " (synthetic)")
        return table.assign(dataset=names).drop(columns="synthetic")

    return {name: fold(table) for name, table in tables.items()}


def cell(value: Any, digits: int = 3) -> str:
    """A table's value as text."""
    if pd.isna(value):
        return ""
    if pd.api.types.is_bool(value):
        return "yes" if value else "no"
    if isinstance(value, numbers.Integral):
        return f"{value:,}"
    return f"{value:,.{digits}f}" if isinstance(value, numbers.Real) else str(value)


def with_interval(
    rows: pd.DataFrame, value: str, low: str, high: str, missing: str = "n/a", digits: int = 3
) -> list[str]:
    """Three columns as the text `value [low, high]`."""
    return [
        missing if pd.isna(row[0]) else "{} [{}, {}]".format(*(cell(x, digits) for x in row))
        for row in rows[[value, low, high]].to_numpy()
    ]


def best_trials(trials: pd.DataFrame | None) -> pd.DataFrame | None:
    """Each method's chosen trial, if there was a search."""
    return None if trials is None else trials[trials.chosen].drop(columns=["chosen", "seconds"])


def plain(table: pd.DataFrame, **options: Any) -> str:
    """For a terminal, where a Chinese character fills two columns."""
    with pd.option_context("display.unicode.east_asian_width", True):
        return table.to_string(index=False, **options)


def svg(figure: Figure, transparent: bool = False) -> bytes:
    """Undated, so that equal figures give equal files."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format="svg", transparent=transparent, metadata={"Date": None})
    return buffer.getvalue()


def _data_url(figure: Figure) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(svg(figure, transparent=True)).decode()
