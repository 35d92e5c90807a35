"""The benchmark's plots, UniER's Figures 3 to 5 among them. Each takes rows of `page.labelled`."""

from collections.abc import Callable

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jaxtutor.report import style
from jaxtutor.report.method_plots import KINDS, dots, with_legend

# Each experiment's axis, and where the clean log lies on it.
EXPERIMENTS = {
    "sparse": ("Answers kept (%)", 100),
    "cold": ("", 0),
    "noise": ("Labels flipped (%)", 0),
}
HIGHLIGHTED = 5


def each_task(table: pd.DataFrame, plot: Callable[[str, pd.DataFrame], Figure]) -> list[Figure]:
    """One figure for each data set and task."""
    return style.each(table.assign(dataset=table.dataset + ", " + table.task.str.upper()), plot)


def gains(title: str, scores: pd.DataFrame) -> Figure:
    figure, axes = dots(title, scores[scores.method != "random"], "gain", "gain_high")
    axes.axvline(0, color=style.GREY, linewidth=1)
    axes.set(xlabel="Gain over random, with its 95% interval")
    return with_legend(figure)


def drilling(title: str, scores: pd.DataFrame) -> Figure:
    figure, axes = _scatter(title, scores, "success", "value")
    axes.set(xlabel="Mean chance of a right answer along the path", ylabel="TGA")
    return figure


def opinions(title: str, both: pd.DataFrame) -> Figure:
    return _two_gains(
        title, both, "gain_first", "Gain over random, first simulator", "Second simulator"
    )


def truth(title: str, both: pd.DataFrame) -> Figure:
    return _two_gains(title, both, "gain_simulated", "Simulated gain over random", "True gain")


def experiment(scores: pd.DataFrame, kind: str) -> list[Figure]:
    """GPP under the conditions of one `kind`, for each data set that has any."""
    (label, clean), scores = EXPERIMENTS[kind], scores[scores.task == "gpp"].dropna(subset="value")
    level = scores.condition.str.extract(rf"^{kind}(\d+)$")[0].astype(float)
    if level.isna().all():
        return []
    scores = scores.assign(level=level.mask(scores.condition == "clean", clean)).dropna(
        subset="level"
    )
    return style.each(
        scores, lambda title, rows: _lines(title, rows, label) if label else _cold(title, rows)
    )


def learning(title: str, curves: pd.DataFrame) -> Figure:
    figure, axes = style.panel(title, 5.4, 3.8)
    for number, (method, rows) in enumerate(curves.groupby("method", sort=False)):
        axes.plot(
            rows.groupby("progress").value.mean(),
            "-" if number < 10 else "--",
            label=method,
            linewidth=1.2,
        )
    axes.set(xlabel="Share of training", ylabel="Gain in the training simulator")
    figure.legend(loc="outside right center")
    return figure


def cost(title: str, costs: pd.DataFrame) -> Figure:
    costs = costs.sort_values("train_s").reset_index()
    figure = Figure((5.4, 1.4 + 0.19 * len(costs)), layout="constrained")
    figure.suptitle(title, fontweight="bold", x=0.02, ha="left")
    columns = {"train_s": "Training (s)", "infer_s": "Teaching (s)", "peak_mb": "Memory (MB)"}
    for axes, (column, label) in zip(
        figure.subplots(1, 3, sharey=True), columns.items(), strict=True
    ):
        for kind, rows in costs.groupby("kind"):
            axes.barh(rows.index, rows[column], **KINDS[str(kind)])
        axes.set(xlabel=label)
        axes.set_yticks(costs.index, costs.method)
    return with_legend(figure)


def _two_gains(title: str, both: pd.DataFrame, other: str, xlabel: str, ylabel: str) -> Figure:
    figure, axes = _scatter(title, both, other, "gain")
    for line in (axes.axhline, axes.axvline):
        line(0, color=style.GREY, linewidth=0.6)
    axes.set(xlabel=xlabel, ylabel=ylabel)
    return figure


def _lines(title: str, scores: pd.DataFrame, label: str) -> Figure:
    figure, axes = style.panel(title, 5.4, 3.8)
    means = scores[scores.kind.isin(["item", "path"])].groupby("method").value.mean()
    named = {name: f"C{i}" for i, name in enumerate(means.nlargest(HIGHLIGHTED).index)}
    references = {"random": ":", "strongest": "--", "lookahead": "-."}
    for method, rows in scores.sort_values("level").groupby("method"):
        if method in named:
            spread = rows.high - rows.value
            axes.errorbar(
                rows.level,
                rows.value,
                spread,
                fmt="o-",
                markersize=3,
                color=named[method],
                label=method,
            )
        elif method in references:
            axes.plot(
                rows.level,
                rows.value,
                references[str(method)],
                color="black",
                linewidth=1,
                label=method,
            )
        else:
            axes.plot(rows.level, rows.value, color=style.GREY, alpha=0.3, linewidth=1, zorder=0)
    axes.set(xlabel=label, ylabel="GPP", xticks=scores.level.unique())
    figure.legend(loc="outside right center")
    return figure


def _cold(title: str, scores: pd.DataFrame) -> Figure:
    shortest = scores.level[scores.level > 0].min()
    figure, axes = dots(title, scores[scores.level == shortest], "value", "high")
    names = pd.Index([tick.get_text() for tick in axes.get_yticklabels()])
    if len(clean := scores[(scores.level == 0) & scores.method.isin(names)]):
        axes.plot(clean.value, names.get_indexer(clean.method), "k|", label="full history")
    axes.set(xlabel=f"GPP from a history of {shortest:.0f} answers")
    return with_legend(figure)


def _scatter(title: str, scores: pd.DataFrame, x: str, y: str) -> tuple[Figure, Axes]:
    figure, axes = style.panel(title, 5.4, 4.0)
    scores = scores.dropna(subset=[x, y])
    for kind, rows in scores.groupby("kind"):
        axes.scatter(rows[x], rows[y], 18, **KINDS[str(kind)])
    # More names than these would overlap; the tables have the rest.
    for _, row in scores[
        scores.method.isin(["random", "weakest", "strongest", "lookahead"])
    ].iterrows():
        axes.annotate(
            row.method,
            (row[x], row[y]),
            (0, 5),
            textcoords="offset points",
            ha="center",
            fontsize=8,
        )
    axes.margins(0.1)
    return with_legend(figure), axes
