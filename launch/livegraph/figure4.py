"""Figure 4: the concepts in one student's history and in their list of 20.

python -m launch.livegraph.figure4
"""

import pandas as pd
from matplotlib.figure import Figure

from jaxtutor.report import rerank_plots as plots
from jaxtutor.report import style
from jaxtutor.results import Tables
from launch.livegraph.frame import launch


def make(tables: Tables) -> tuple[pd.DataFrame, list[Figure]]:
    return tables["example"], style.each(tables["example"], plots.example)


if __name__ == "__main__":
    launch("figure4", make, dataset="assist2009", length=20, seeds=1)
