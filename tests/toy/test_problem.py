import jax
import numpy as np
import pytest

from jaxtutor.toy import problem, scenarios, trial

STUDENTS, POLICIES = problem.students(), problem.policies()
draw_log = jax.jit(trial.draw_log, static_argnums=(3, 4))


def enumerated(policy, steps, unnormalised=STUDENTS.start, memory=0):
    """The expected return, summed over every history of actions and answers."""
    total = 0
    for action, right in np.ndindex(4, 2) if steps else ():
        answer = STUDENTS.emission[action] if right else 1 - STUDENTS.emission[action]
        mass = unnormalised * policy.chances[memory, action] * answer
        after = mass @ STUDENTS.transition[action], policy.moves[memory, action, right]
        total += right * mass.sum() + enumerated(policy, steps - 1, *after)
    return total


@pytest.mark.parametrize("name", POLICIES)
def test_exact_values_match_enumeration_and_simulation(name):
    exact = STUDENTS.expected_rewards(POLICIES[name], 10)
    assert exact[:4].sum() == pytest.approx(enumerated(POLICIES[name], 4))
    logged, _ = jax.device_get(draw_log(jax.random.key(0), STUDENTS, POLICIES[name], 10_000, 10))
    np.testing.assert_allclose(logged.reward.mean(0), exact, atol=0.02)
    # The filter is calibrated: the believed chance is right on average, high or low.
    believed = logged.action_features[..., 0]
    for part in (believed < 0.4, believed >= 0.4):
        assert logged.reward[part].mean() == pytest.approx(believed[part].mean(), abs=0.01)


def test_the_policies_span_a_factor_of_two_and_one_remembers():
    values = [STUDENTS.expected_rewards(policy, 10).sum() for policy in POLICIES.values()]
    assert STUDENTS.transition.shape == (4, 8, 8) and values[0] > 2 * values[-1]
    assert values == sorted(values, reverse=True)
    logged, seen = draw_log(jax.random.key(0), STUDENTS, POLICIES["uniform"], 10_000, 10)
    _, decisions = trial.choices(jax.random.key(0), POLICIES["ladder"], logged, seen)
    rights = np.cumsum((seen.action == 0) & seen.correct, 1)
    np.testing.assert_array_equal(decisions.logits.argmax(-1), rights >= 2)


def test_each_scenario_has_the_true_effect_that_it_claims():
    def effects(scenario):
        return [case.effect for case in scenario.cases]

    assert effects(scenarios.improvement(0, 0)) == pytest.approx([0, 0], abs=1e-9)
    assert effects(scenarios.sign_flip(0.4)) == pytest.approx([0.4, -0.4])
    assert max(effects(scenarios.out_of_support())) < -1
    assert not scenarios.out_of_support().cases[0].teacher.chances[:, problem.EXAM].any()
