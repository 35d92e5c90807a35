"""Table 3: every method, with the simple rows and the tracers' forecasts.

python -m launch.livegraph.table3
"""

import pandas as pd
from matplotlib.figure import Figure

from jaxtutor.report import rerank, style
from jaxtutor.report import rerank_plots as plots
from jaxtutor.results import Tables
from launch.livegraph.frame import launch


def make(tables: Tables) -> tuple[pd.DataFrame, list[Figure]]:
    figures = style.each(tables["frontier"], plots.frontier)
    return rerank.wide(tables["scores"].query("group == 'all'"), ["dataset", "method"]), figures


if __name__ == "__main__":
    launch("table3", make, methods="all", search=8)
