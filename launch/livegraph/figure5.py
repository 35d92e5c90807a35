"""Figure 5: the weight of the KL term, on validation students.

python -m launch.livegraph.figure5
"""

import pandas as pd
from matplotlib.figure import Figure

from jaxtutor.report import rerank, style
from jaxtutor.report import rerank_plots as plots
from jaxtutor.results import Tables
from launch.livegraph.frame import launch


def make(tables: Tables) -> tuple[pd.DataFrame, list[Figure]]:
    rows = tables["sweeps"].query("sweep == 'beta'")
    return rerank.changes(rows), style.each(rows, plots.sensitivity)


if __name__ == "__main__":
    launch("figure5", make, dataset="nips34", sweeps="beta")
