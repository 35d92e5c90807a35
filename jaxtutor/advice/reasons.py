"""Says in a sentence why each exercise was chosen, from the log and the method's own terms."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from jaxtutor.data.dataset import Dataset


def reasons(
    log: Dataset,
    method: str,
    student: np.ndarray,
    concept: np.ndarray,
    terms: Mapping[str, np.ndarray],
) -> list[str]:
    """One for each of `R` rows. `concept` `[R]` is the one that the row's exercise practises.

    The planner's `terms` `[R]` are the `gain` that it expects there, and any concept that this
    `serves`.
    """
    names = [f"concept {name}" if name.isdigit() else name for name in log.concept_titles]
    attempts, right = _record(log, student, concept)
    records = [
        f"{r} of {n} right so far" if n else "not yet practised"
        for n, r in zip(attempts, right, strict=True)
    ]
    if "gain" not in terms:
        return [
            f"Chosen by {method}. Practises {names[c]} ({r})."
            for c, r in zip(concept, records, strict=True)
        ]
    ends = [
        f", which prepares for {names[later]}." if later >= 0 else "." for later in terms["serves"]
    ]
    return [
        f"Should raise mastery of {names[c]} ({record}) by {100 * gain:.1f} points{end}"
        if gain >= 0.0005
        else f"Practises {names[c]} ({record}), with little gain expected{end}"
        for c, record, gain, end in zip(concept, records, terms["gain"], ends, strict=True)
    ]


def _record(log: Dataset, student: np.ndarray, concept: np.ndarray) -> np.ndarray:
    """Attempts and right answers `[2, R]` in the whole log."""
    sets = log.concept_sets[log.concept_set]
    answer, slot = np.nonzero(sets >= 0)
    owner = np.repeat(np.arange(log.num_students), log.lengths)[answer]
    outcomes = pd.Series(log.correct[answer]).groupby(owner * log.num_concepts + sets[answer, slot])
    found = outcomes.agg(["size", "sum"]).reindex(
        student * log.num_concepts + concept, fill_value=0
    )
    return found.to_numpy().T
