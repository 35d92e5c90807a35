import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from jaxtutor.base import Interactions, stack, take
from jaxtutor.simulator.gym import TutoringEnv

KEY, NEW = jax.random.key(0), Interactions.none()
HISTORY = Interactions.single(np.arange(5), np.arange(5) > 1)


@pytest.fixture(scope="module", params=["world", "students"])
def simulator(request, world, cohort):
    return world if request.param == "world" else cohort.students()


@pytest.mark.filterwarnings("error")
def test_it_passes_gymnasiums_checker_without_a_warning(simulator):
    check_env(TutoringEnv(simulator))


def test_it_agrees_with_the_pure_simulator_at_every_step(simulator):
    reset, step = jax.jit(simulator.reset), jax.jit(simulator.step)
    pasts = [HISTORY.replace(correct=np.arange(5) > i) for i in range(3)]
    starts = stack([reset(jax.random.key(i), past)[0] for i, past in enumerate(pasts)])
    env, actions = TutoringEnv(simulator, 6, starts, HISTORY), [3, 3, 19, 0, 7, 3]
    assert {env.reset(seed=seed)[1]["start"] for seed in range(20)} == {0, 1, 2}

    def flat(seen, left):
        return [*seen.features, *seen.mastery, *np.eye(20)[seen.action], seen.correct, left / 6]

    found, info = env.reset(seed=1)
    state, seen = reset(jax.random.fold_in(env.key, 0), HISTORY, take(starts, info["start"]))
    np.testing.assert_allclose(found, flat(jax.device_get(seen), 6), atol=1e-6)
    for count, action in enumerate(actions, 1):
        found, reward, terminated, truncated, info = env.step(action)
        state, result = jax.device_get(step(jax.random.fold_in(env.key, count), state, action))
        np.testing.assert_allclose(found, flat(result.observation, 6 - count), atol=1e-6)
        expected = result.reward, result.extras["gain"]
        np.testing.assert_allclose((reward, info["gain"]), expected, atol=1e-6)
        assert (terminated, truncated) == (count == 6, False)
        assert found in env.observation_space


def test_the_seed_decides_the_student_even_in_a_vector_of_environments(cohort):
    env = TutoringEnv(cohort.students(), 1)
    vector = gymnasium.vector.SyncVectorEnv([env.spec.make] * 2)
    first, second = vector.reset(seed=[5, 6])[0]
    np.testing.assert_array_equal(first, env.reset(seed=5)[0])
    assert (first != second).any() and (first != env.reset()[0]).any()
    assert vector.step(np.array([1, 2]))[2].all()


def test_misuse_is_refused(cohort):
    with pytest.raises(ValueError, match="horizon"):
        TutoringEnv(cohort.students(), 0)
    env = TutoringEnv(cohort.students(), 1)
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(0)
    env.reset()
    for action in (-1, 20, 1.5, [1]):
        with pytest.raises(ValueError, match=r"Discrete\(20\)"):
            env.step(action)
    assert env.step(jnp.int32(19))[2]
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(0)
