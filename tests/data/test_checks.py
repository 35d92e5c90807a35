import numpy as np
import pandas as pd
import pytest

from jaxtutor.data.checks import suspicious
from jaxtutor.data.load import read


def healthy():
    rng, row = np.random.default_rng(0), np.arange(3000)
    return pd.DataFrame(
        {
            "user": [f"s{r // 20}" for r in row],
            "item": row % 40,
            "skill": [f"k{r % 8}" for r in row],
            "correct": rng.integers(2, size=len(row)),
            "timestamp": 1_700_000_000 + row,
        }
    )


def test_a_healthy_log_has_no_findings():
    assert suspicious(read(healthy())) == []


@pytest.mark.parametrize(
    ("check", "count", "spoil"),
    [
        ("too_few_students", 2, lambda log: log[:40]),
        ("few_students", 50, lambda log: log[:1000]),
        ("short_logs", 150, lambda log: log[::10]),
        ("dominant_student", 600, lambda log: log.assign(user=log.user.mask(log.index < 600, "x"))),
        ("many_dropped", 375, lambda log: log.replace({"k0": ""})),
        ("one_concept", 1, lambda log: log.assign(skill="k")),
        ("extreme_accuracy", 3000, lambda log: log.assign(correct=1)),
        ("constant_concepts", 8, lambda log: log.assign(correct=0)),
        ("rare_concepts", 1, lambda log: log.assign(skill=log.skill.mask(log.index < 2, "new"))),
        ("retagged_exercises", 2, lambda log: log.assign(skill=log.skill.mask(log.index < 2, "n"))),
        ("many_retries", 2850, lambda log: log.assign(item=1, skill="k")),
        ("tied_times", 1500, lambda log: log.assign(timestamp=log.timestamp // 2)),
        ("possible_duplicates", 7, lambda log: pd.concat([log, log[:7]])),
        ("odd_times", 1, lambda log: log.replace({1_700_000_000: 0})),
        ("similar_ids", 1, lambda log: log.replace({"s1": "S2"})),
        ("placeholder_ids", 1, lambda log: log.replace({"k1": "NULL"})),
    ],
)
def test_each_check_finds_its_fault(check, count, spoil):
    found = {finding.check: finding.count for finding in suspicious(read(spoil(healthy())))}
    assert found.get(check) == count
