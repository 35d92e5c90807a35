"""From one row for each run to error rates, with exact binomial intervals."""

import pandas as pd
from scipy import stats

from jaxtutor.ope.health import OK

# For each measure: the diagnostic that reads it, whether a high value fails, and marks to try.
_MARKS = {
    "correlation": (1, True, (0.8, 0.9, 0.95, 0.99, 0.999)),
    "support": (2, False, (0.01, 0.05, 0.1, 0.25, 0.5, 1.0)),
    "rare": (2, True, (0.01, 0.1, 0.25, 0.5, 0.75)),
    "unseen": (2, True, (0.01, 0.1, 0.25, 0.5, 0.75)),
    "agreement": (3, True, (0.5, 0.8, 0.95, 0.99)),
    "distance": (3, False, (0.01, 0.05, 0.1, 0.2, 0.3)),
}


def error_rates(runs: pd.DataFrame) -> pd.DataFrame:
    """Counts of runs for each scenario. `low` and `high` bound the share that was `supported`.

    `provisional` counts those so called when the screen is given only the first cohort, and
    `significant` those that a test with no screen would have published.
    """

    def row(name: str, own: pd.DataFrame) -> dict[str, object]:
        supported, fault = int((own.verdict == "supported").sum()), own.fault.iloc[0]
        caught = None if pd.isna(fault) else own.reason.str.contains(f"Diagnostic {fault}:").sum()
        return {
            "scenario": name,
            "runs": len(own),
            "supported": supported,
            **_bounds(supported, len(own)),
            "rejected": (own.verdict == "rejected").sum(),
            "fault": fault,
            "caught": caught,
            "provisional": (own.alone == "provisional").sum(),
            "significant": own.significant.sum(),
            **own[["effect", "estimate", "detectable"]].mean().to_dict(),
        }

    rows = [row(str(name), own) for name, own in runs.groupby("scenario", sort=False)]
    return pd.DataFrame(rows).astype({"fault": "Int64", "caught": "Int64"})


def coverage(estimates: pd.DataFrame) -> pd.DataFrame:
    """How often each estimator's interval holds the truth, for each policy and cohort.

    A run with no estimate counts as a miss.
    """
    keys, rows = ["estimator", "scenario", "policy", "dataset"], []
    for key, own in estimates.groupby(keys, sort=False):
        covered = int(((own.low <= own.truth) & (own.truth <= own.high)).sum())
        rows.append(
            dict(zip(keys, key, strict=True))
            | {"runs": len(own), "covered": covered, **_bounds(covered, len(own))}
            | {"trusted": (own.status == OK).sum(), "bias": (own.value - own.truth).mean()}
            | {"spread": own.value.std(), "half_width": (own.high - own.low).mean() / 2}
        )
    return pd.DataFrame(rows)


def marks(runs: pd.DataFrame) -> pd.DataFrame:
    """For each pass mark, the share of sound runs that would fail and of faults that would pass.

    Thin support comes in degrees, so it counts as a fault where FQE misses by over 10%.
    """
    thin, rows = runs.fault.eq(2).fillna(False), []
    harmless = thin & (runs.miss <= 0.1)
    for measure, (diagnostic, high_fails, tried) in _MARKS.items():
        planted = runs.fault.eq(diagnostic).fillna(False) & ~harmless
        sound = runs.fault.isna() | (harmless & (diagnostic == 2))
        for mark in tried:
            fails = runs[measure] > mark if high_fails else runs[measure] < mark
            rows.append((measure, mark, fails[sound].mean(), 1 - fails[planted].mean()))
    return pd.DataFrame(rows, columns=["measure", "mark", "false_alarms", "missed_faults"])


def _bounds(count: int, runs: int) -> dict[str, float]:
    return stats.binomtest(count, runs).proportion_ci()._asdict()
