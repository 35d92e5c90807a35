"""Figure 3: concept coverage at each cutoff.

python -m launch.livegraph.figure3
"""

import pandas as pd
from matplotlib.figure import Figure

from jaxtutor.report import rerank, style
from jaxtutor.report import rerank_plots as plots
from jaxtutor.results import Tables
from launch.livegraph.frame import launch


def make(tables: Tables) -> tuple[pd.DataFrame, list[Figure]]:
    rows = tables["scores"].query("group == 'all'")
    return rerank.wide(rows, ["dataset", "method"], ["div"]), style.each(rows, plots.diversity)


if __name__ == "__main__":
    launch("figure3", make, methods="dktrec,aktrec,mmer,kcper,kg4ex,nr4der,livegraph")
