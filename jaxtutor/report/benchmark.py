"""The page of `experiments.benchmark`."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from jaxtutor.report import exports, page, style

COLOURS = {"control": style.GREY, "privileged": style.RED, "item": style.BLUE, "path": style.GREEN}
KINDS = {
    "control": "control",
    "privileged": "privileged",
    "item": "item-level",
    "path": "path-level",
}


def render(record: Mapping[str, Any], tables: Mapping[str, pd.DataFrame]) -> str:
    shown = page.labelled({name: tables[name] for name in ("scores", "cost")})
    scores = shown["scores"]
    main = scores[scores.condition == scores.condition.iloc[0]]
    counts = main[main.method == "random"][["dataset", "task", "students", "nothing_to_gain"]]
    with style.plotting():
        return page.render(
            "benchmark.html",
            record,
            caption=exports.caption(record["settings"]),
            condition=main.condition.iloc[0],
            wide=list(exports.each_table(tables)),
            counts=counts,
            failures=scores[scores.status != "ok"][
                ["dataset", "condition", "method", "status"]
            ].drop_duplicates(),
            gains=[
                _gains(f"{d}, {t.upper()}", rows)
                for (d, t), rows in main.groupby(["dataset", "task"], sort=False)
            ],
            drilling=style.each(main[main.task == "tga"], _drilling),
            cost=shown["cost"],
        )


def _gains(title: str, scores: pd.DataFrame) -> Figure:
    scores = (
        scores[scores.method != "random"].dropna(subset="gain").sort_values("gain").reset_index()
    )
    figure, axes = style.panel(title, 5.4, 1.3 + 0.19 * len(scores))
    axes.axvline(0, color=style.GREY, linewidth=1)
    for kind, rows in scores.groupby("kind"):
        spread = rows.gain_high - rows.gain
        axes.errorbar(
            rows.gain,
            rows.index,
            xerr=spread,
            fmt="o",
            markersize=4,
            color=COLOURS[str(kind)],
            label=KINDS[str(kind)],
        )
    axes.set_yticks(scores.index, scores.method)
    axes.set(xlabel="Gain over random, with its 95% interval")
    if len(scores):
        figure.legend(loc="outside lower center", ncols=4)
    return figure


def _drilling(title: str, scores: pd.DataFrame) -> Figure:
    figure, axes = style.panel(title, 5.4, 4.2)
    for kind, rows in scores.dropna(subset="value").groupby("kind"):
        axes.scatter(rows.success, rows.value, 18, color=COLOURS[str(kind)], label=KINDS[str(kind)])
        for row in rows[rows.kind.isin(["control", "privileged"])].itertuples():
            axes.annotate(
                row.method,
                (row.success, row.value),
                (0, 5),
                textcoords="offset points",
                ha="center",
                fontsize=8,
            )
    axes.margins(0.1)
    axes.set(xlabel="Mean chance of a right answer along the path", ylabel="TGA")
    if scores.value.notna().any():
        figure.legend(loc="outside lower center", ncols=4)
    return figure
