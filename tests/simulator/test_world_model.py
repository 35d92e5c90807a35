import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxtutor import episodes, sequences
from jaxtutor.base import Interactions, take
from jaxtutor.kernels import rewards
from jaxtutor.learning.sweep import seed_keys
from jaxtutor.policies.baselines import EpsilonGreedy
from jaxtutor.rollout import rollout
from jaxtutor.simulator.students import Traced

KEY, NEW = jax.random.key(0), Interactions.none()


def test_a_step_pays_the_chosen_reward_less_the_taught_concepts_disagreement(world):
    model = world.replace(rewards=(rewards.imm, rewards.pfl_gain), chosen=1, penalty=2.0)
    state, seen = model.reset(KEY, Interactions.single(jnp.arange(5), jnp.arange(5) > 1))
    _, result = model.step(KEY, state, jnp.int32(6))
    members = np.asarray(model.ensemble.mastery(state.members))
    gain = float((result.observation.mastery - seen.mastery)[4:8].mean())
    assert result.reward == pytest.approx(gain - 2 * members[:, 6].std(), abs=1e-6)
    assert result.extras["rewards"][0] == pytest.approx(members[:, 6].mean())
    assert (seen.action, seen.correct, result.observation.action) == (4, True, 6)


def test_the_published_penalty_reads_the_greedy_concept_whatever_is_taught(world):
    model = world.replace(greedy_uncertainty=True)
    state, seen = model.reset(KEY, Interactions.single(jnp.arange(5), jnp.arange(5) > 1))
    greedy = float(model.ensemble.mastery(state.members)[:, seen.mastery.argmax()].std())
    for action in (3, 11):
        assert model.step(KEY, state, action)[1].extras["uncertainty"] == pytest.approx(
            greedy, 1e-4
        )
    assert seen.features[-1] == pytest.approx(greedy, 1e-4)


def test_answers_are_drawn_from_the_ensemble_mean(world):
    state, seen = world.reset(KEY, NEW)
    _, results = jax.vmap(lambda key: world.step(key, state, jnp.int32(2)))(seed_keys(KEY, 5000))
    assert results.observation.correct.mean() == pytest.approx(float(seen.mastery[2]), abs=0.02)


def test_padding_in_a_history_is_passed_over(world, log):
    short, padded = (sequences.gather(log, np.array([0, 1, 2] + [-1] * n)) for n in (0, 9))
    chex.assert_trees_all_close(world.reset(KEY, short), world.reset(KEY, padded), atol=1e-6)


def test_a_window_starts_from_the_students_whole_history(world, log, held_out):
    row = held_out.rank.argmax()
    history = sequences.gather(
        log, log.offsets[held_out.student[row]] + np.arange(50 * held_out.rank[row])
    )
    found = take(episodes.start_states(world, held_out), row)
    chex.assert_trees_all_close(found, world.reset(KEY, history)[0], atol=1e-5)


def test_epsilon_greedy_logs_its_own_probabilities(world, held_out):
    made = episodes.simulate(
        KEY, world, EpsilonGreedy(0.5), episodes.start_states(world, held_out), 50
    )
    chance = np.exp(made.log_prob)
    greedy = chance > 0.5
    np.testing.assert_allclose(chance, np.where(greedy, 0.525, 0.025), rtol=1e-5)
    assert greedy.mean() == pytest.approx(0.525, abs=0.01)


def test_one_rollout_serves_every_simulator_and_vmaps_over_policies(world, cohort):
    for simulator in (world, cohort.students(), Traced(cohort.students(), world)):

        def value(epsilon, key, simulator=simulator):
            return rollout(key, simulator, EpsilonGreedy(epsilon), NEW, 20).extras["chance"].mean()

        grid = jax.jit(jax.vmap(jax.vmap(value, (None, 0)), (0, None)))
        greedy, uniform = grid(jnp.array([0.0, 1.0]), seed_keys(KEY, 100)).mean(1)
        assert 1 > greedy > uniform + 0.2
