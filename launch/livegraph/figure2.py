"""Figure 2: validation NDCG@5 during training, with and without the controller.

python -m launch.livegraph.figure2
"""

import pandas as pd
from matplotlib.figure import Figure

from jaxtutor.report import rerank_plots as plots
from jaxtutor.report import style
from jaxtutor.results import Tables
from launch.livegraph.frame import launch


def make(tables: Tables) -> tuple[pd.DataFrame, list[Figure]]:
    curves = tables["curves"].query("curve == 'valid_ndcg' and variant in ('', 'no controller')")
    table = curves.groupby(["dataset", "variant", "progress"]).value.agg(["mean", "std"])
    return table.reset_index(), style.each(curves, plots.convergence)


if __name__ == "__main__":
    launch("figure2", make, sweeps="ablations")
