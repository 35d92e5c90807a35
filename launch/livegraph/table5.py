"""Table 5: the kernel's penalties, on validation students.

python -m launch.livegraph.table5
"""

import pandas as pd
from matplotlib.figure import Figure

from jaxtutor.report import rerank, style
from jaxtutor.report import rerank_plots as plots
from jaxtutor.results import Tables
from launch.livegraph.frame import launch


def make(tables: Tables) -> tuple[pd.DataFrame, list[Figure]]:
    rows = tables["sweeps"].query("sweep == 'kernel' and group == 'all'")
    table = rerank.wide(rows, ["dataset", "variant"], ["ndcg"])
    return table.merge(rerank.changes(rows)[["dataset", "variant", "change"]]), style.each(
        rows, plots.sensitivity
    )


if __name__ == "__main__":
    launch("table5", make, dataset="assist2009", sweeps="kernel")
