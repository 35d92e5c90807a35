"""Table 2: the four ablations.

python -m launch.livegraph.table2
"""

import pandas as pd
from matplotlib.figure import Figure

from jaxtutor.report import rerank
from jaxtutor.results import Tables
from launch.livegraph.frame import launch


def make(tables: Tables) -> tuple[pd.DataFrame, list[Figure]]:
    rows = tables["sweeps"].query("sweep == 'ablations' and group == 'all'")
    return rerank.wide(rows, ["dataset", "variant"]), []


if __name__ == "__main__":
    launch("table2", make, sweeps="ablations")
