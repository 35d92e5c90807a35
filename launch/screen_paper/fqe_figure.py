"""The paper's figure: each policy's FQE value and one standard deviation, a panel for each log.

python -m launch.screen_paper.fqe_figure
"""

from pathlib import Path

lazy import pandas as pd
lazy from matplotlib.figure import Figure

from launch.screen_paper.frame import launch
lazy from jaxtutor.report import page, style
lazy from jaxtutor.studies import screen


def make(config: screen.Config, out: Path) -> pd.DataFrame:
    replicates = page.labelled(screen.run(config, out))["replicates"]
    grouped = replicates.groupby(["dataset", "policy"], sort=False).fqe
    return grouped.agg(fqe="mean", sd="std").reset_index()


def plot(table: pd.DataFrame) -> Figure:
    logs = table.groupby("dataset", sort=False)
    figure = Figure((5 * len(logs), 1.2 + 0.27 * table.policy.nunique()), layout="constrained")
    for axes, (name, rows) in zip(
        figure.subplots(1, len(logs), squeeze=False)[0], logs, strict=True
    ):
        teacher = rows[rows.policy == "teacher"].iloc[0]
        axes.axvspan(
            teacher.fqe - teacher.sd, teacher.fqe + teacher.sd, color=style.GREY, alpha=0.3
        )
        axes.errorbar(rows.fqe, range(len(rows)), xerr=rows.sd, fmt="o", color=style.BLUE)
        axes.set(title=style.label(name, 50), xlabel="FQE ± 1 SD (grey: the teacher)")
        style.name_rows(axes, rows.policy)
    return figure


if __name__ == "__main__":
    launch("fqe_figure", make, plot)
