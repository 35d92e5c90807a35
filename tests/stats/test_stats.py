import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from jaxtutor.stats import intervals, scores


@given(st.integers(0, 10_000))
def test_auc_is_the_share_of_ordered_pairs(seed):
    rng = np.random.default_rng(seed)
    chance, correct = rng.integers(5, size=40) / 4, rng.permutation(40) < 15
    gaps = chance[correct][:, None] - chance[~correct]
    assert scores.auc(chance, correct) == pytest.approx(np.mean((gaps > 0) + 0.5 * (gaps == 0)))


def test_auc_error_matches_its_spread_over_samples():
    rng, found = np.random.default_rng(0), []
    for _ in range(300):
        chance = rng.random(300)
        influence = scores.auc_influence(chance, rng.random(300) < chance)
        found.append(intervals.from_clusters(influence, np.arange(300)))
    values, errors, _ = np.transpose(found)
    assert errors.mean() == pytest.approx(values.std(), rel=0.1)


def test_calibration_and_log_loss_by_hand():
    chance, correct = np.array([0.25, 0.25, 1.0, 1.0]), np.array([True, False, True, True])
    assert scores.reliability(chance, correct).error == pytest.approx(0.125)
    assert scores.log_loss(chance, correct) == pytest.approx(-np.log(0.25 * 0.75) / 4)


def test_more_replicates_do_not_shrink_the_interval():
    replicates = np.random.default_rng(0).normal(3, 2, 2000)
    low, high = intervals.from_replicates(replicates).bounds()
    assert (low, high) == pytest.approx((3 - 3.92, 3 + 3.92), abs=0.25)
    assert intervals.from_replicates([1, 3]).bounds()[1] == pytest.approx(2 + 12.706 * 2**0.5, 1e-4)


def test_repeating_a_students_episode_adds_no_evidence():
    values = np.random.default_rng(0).normal(0.4, 1, 30)
    found = intervals.from_clusters(values.repeat(5), np.arange(30).repeat(5))
    peer = stats.ttest_1samp(values, 0)
    assert found.bounds() == pytest.approx(peer.confidence_interval())
    assert found.p_value == pytest.approx(peer.pvalue)


def test_the_detectable_effect_has_80_percent_power():
    effect = intervals.Interval(0, 1, 19).detectable
    assert stats.nct.sf(stats.t.ppf(0.975, 19), 19, effect) == pytest.approx(0.8, abs=0.005)


@given(st.lists(st.floats(0, 0.08), max_size=6))
def test_holm_levels_reject_what_holm_rejects(p_values):
    p = np.array(p_values)
    order = np.argsort(p)
    adjusted = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    if not np.isclose(adjusted, 0.05).any():
        np.testing.assert_array_equal((p < intervals.holm_levels(p))[order], adjusted < 0.05)


def test_members_that_disagree_widen_an_interval_however_many_students_there_are():
    members = np.array([1.0, 2, 3, 6])
    found = intervals.from_members(np.tile(members, (1000, 1)), np.arange(1000))
    assert found == pytest.approx((3, members.std(ddof=1), 3))
