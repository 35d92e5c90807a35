import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxtutor.nets.pointer import Request
from jaxtutor.recommenders.path.player import Episodes, Turn
from jaxtutor.recommenders.path.practice import sandbox
from jaxtutor.recommenders.path.src import SRC
from jaxtutor.simulator.classroom import Task
from tests.recommenders.untrained import chain_problem, quickly, random_nets

CONCEPTS, LENGTH, KEY = 7, 9, jax.random.key(0)
METHOD = SRC(width=8, embedding=6, starts=2, dropout=0.0, entropy=0.0)
GOAL, RNG = np.eye(CONCEPTS, dtype=np.float32), np.random.default_rng(0)
FEATURES = RNG.normal(size=(LENGTH, CONCEPTS)).astype(np.float32)  # the observer's, at each step


@pytest.fixture(scope="module")
def problem():
    return chain_problem(LENGTH)


@pytest.fixture(scope="module")
def nets(problem):
    return random_nets(METHOD, problem)


def teaching(problem, teachable):
    offsets = np.append(0, np.cumsum(teachable)).astype(np.int32)
    return problem.context.replace(
        curriculum=problem.context.curriculum.replace(concept_offsets=offsets)
    )


@quickly
def _emit(nets, context, room, features, goal):
    state = room.student.start()
    blank = room.begin(state, state, Task(goal, jnp.bool_(False)))[1]

    def step(memory, now):
        count, features = now
        seen = blank.replace(features=features, mastery=features, correct=features[0] > 0)
        memory, _, choices = METHOD.act(
            KEY, Turn({"nets": nets}, context, seen, count, False), memory
        )
        return memory, choices["path"]

    return jax.lax.scan(step, METHOD.remember({}, context, None), (jnp.arange(LENGTH), features))[1]


def emit(nets, problem, features=FEATURES, goal=GOAL[2], teachable=(1,) * CONCEPTS):
    context = teaching(problem, teachable)
    return jax.device_get(_emit(nets, context, sandbox(problem), features, goal))


@pytest.mark.parametrize("teachable", [(1,) * 7, (0, 1, 0, 1, 1, 0, 0), (0, 0, 0, 0, 0, 1, 0)])
def test_nothing_repeats_until_every_teachable_concept_is_used(nets, problem, teachable):
    path, count = emit(nets, problem, teachable=teachable).action, sum(teachable)
    for begin in range(0, LENGTH, count):
        lap = path[begin : begin + count]
        assert len(set(lap)) == len(lap) and np.take(teachable, lap).all()


def test_the_order_of_the_candidates_does_not_matter(nets, problem):
    order, teachable = np.array([3, 0, 6, 1, 5, 2, 4]), np.array([1, 1, 1, 0, 1, 1, 1])
    weights = nets["path"]["params"]
    shuffled = {"path": {"params": weights | {"concepts": weights["concepts"][order]}}}
    plain = emit(nets, problem, teachable=teachable)
    other = emit(shuffled, problem, goal=GOAL[2][order], teachable=teachable[order])
    assert order[other.action].tolist() == plain.action.tolist()
    np.testing.assert_allclose(other.log_probs, plain.log_probs[:, order], atol=1e-5)


def test_targets_and_history_move_the_first_step_and_answers_move_nothing(nets, problem):
    plain = emit(nets, problem).log_probs
    for other in (emit(nets, problem, goal=GOAL[4]), emit(nets, problem, -FEATURES)):
        assert np.abs(other.log_probs[0] - plain[0]).max() > 1e-3
    answered = np.vstack([FEATURES[:1], -FEATURES[1:]])
    np.testing.assert_array_equal(emit(nets, problem, answered).log_probs, plain)


def test_a_candidate_is_encoded_with_the_other_candidates_and_no_outsider(nets):
    encode, weights = quickly(METHOD.network("path").apply), nets["path"]["params"]
    request = Request(FEATURES[0], GOAL[2], np.arange(CONCEPTS) < 6)

    def keys(changed):
        table = weights["concepts"] + changed[:, None]
        return np.asarray(encode({"params": weights | {"concepts": table}}, request).keys)[:, 0]

    assert np.abs(keys(GOAL[1]) - keys(0 * GOAL[1])).max() > 1e-3
    np.testing.assert_array_equal(keys(GOAL[6]), keys(0 * GOAL[6]))


def test_loss_is_reinforce_on_the_whole_gain_plus_tracing(nets, problem):
    paths = jax.tree.map(lambda *x: np.stack(x), *(emit(nets, problem, goal=g) for g in GOAL[:2]))
    gain, correct = np.zeros((2, LENGTH), np.float32), RNG.random((2, LENGTH)) < 0.5
    gain[:, 0] = 0.7, 0.5  # earned before most choices, which share in it all the same
    episodes = Episodes({"path": paths}, {}, gain, correct, None)

    def replay(nets, path):
        return METHOD.replay(None, {"nets": nets}, problem.context, path)

    def expected(nets):
        log_probs, traced = jax.vmap(replay, (None, 0))(nets, paths)
        chosen = jnp.take_along_axis(log_probs, paths.action[..., None], -1).mean((1, 2))
        tracing = -jax.nn.log_sigmoid(jnp.where(correct, traced, -traced)).mean()
        return (chosen[1] - chosen[0]) / 2 + tracing, log_probs

    def loss(nets):
        return METHOD.loss(KEY, {"nets": nets}, problem.context, episodes)

    wanted, replayed = quickly(jax.grad(expected, has_aux=True))(nets)
    np.testing.assert_allclose(replayed, paths.log_probs, atol=1e-5)
    found = jax.device_get(quickly(jax.grad(loss))(nets))
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=1e-5), found, wanted)
    assert all(np.abs(leaf).max() > 0 for leaf in jax.tree.leaves(found))
