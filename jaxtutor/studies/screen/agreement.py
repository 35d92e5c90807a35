"""Whether the other estimators bear FQE out, where both can be trusted."""

import numpy as np
import pandas as pd
from scipy import stats

from jaxtutor.ope.health import OK
from jaxtutor.ope.panel import ESTIMATORS
from jaxtutor.studies.screen.evidence import LOGGED


def beside_fqe(table: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Each trusted row of another estimator, with FQE's trusted row as `*_fqe`."""
    trusted = table[(table.status == OK) & table.estimator.isin(ESTIMATORS)]
    is_fqe = trusted.estimator == "fqe"
    return trusted[~is_fqe].merge(trusted[is_fqe], on=keys, suffixes=("", "_fqe"))


def reversals(differences: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """The differences that an estimator finds significant with the opposite sign to FQE's."""
    rows = beside_fqe(differences, keys)
    return rows[((rows.low > 0) & (rows.value_fqe < 0)) | ((rows.high < 0) & (rows.value_fqe > 0))]


def agreement(values: pd.DataFrame, differences: pd.DataFrame) -> pd.DataFrame:
    """For each other estimator on one data set: its rank correlation with FQE, and their conflicts.

    `apart` names the policies whose intervals do not meet, and `reversed` the pairs in `reversals`.
    """
    values = values[values.policy != LOGGED]  # all agree on it by construction
    both, flipped = beside_fqe(values, ["policy"]), reversals(differences, ["policy", "baseline"])
    rows = []
    for name in ESTIMATORS[1:]:
        own, pairs = both[both.estimator == name], flipped[flipped.estimator == name]
        ranks = stats.kendalltau(own.value, own.value_fqe).statistic if len(own) > 2 else np.nan
        # DualDICE's value is discounted, so only its order is comparable.
        apart = ((own.low > own.high_fqe) | (own.high < own.low_fqe)) & (name != "dualdice")
        conflicts = (
            own.policy[apart],
            map(" vs ".join, zip(pairs.policy, pairs.baseline, strict=True)),
        )
        rows.append((name, ", ".join(own.policy), ranks, *map(", ".join, conflicts)))
    columns = ["estimator", "compared", "rank_correlation", "apart", "reversed"]
    return pd.DataFrame(rows, columns=columns)
