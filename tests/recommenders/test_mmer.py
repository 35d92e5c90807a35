import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxtutor.base import Curriculum, Interactions
from jaxtutor.learning.learners import AdamW
from jaxtutor.recommenders.base import Context, Logs, Problem
from jaxtutor.recommenders.item.mmer import (
    MMER,
    Agents,
    Situation,
    mean_field,
    rewards,
    task_halves,
)

KEY = jax.random.key(0)
METHOD = MMER(window=10, hidden=16, groups=2, batch=4, backups=40, inner_rate=0.03)
METHOD = METHOD.replace(finetune_share=1.0, optimizer=AdamW(learning_rate=0.01))
WEAK = [[0, 1], [2, 3, 4, 5]]  # each group fails these, and passes the others


def history(group):
    concept = np.arange(20) % 6
    return Interactions.single(concept, ~np.isin(concept, WEAK[group]))


@pytest.fixture(scope="module")
def problem():
    """Four students of each group, in turn."""
    answers = jax.tree.map(lambda *x: np.concatenate(x), *[history(0), history(1)] * 4)
    logs, curriculum = Logs(answers, 20 * np.arange(9)), Curriculum.plain(7)
    return jax.tree.map(
        jnp.asarray, Problem(Context(curriculum, {}, None, None, 2, 20), logs, logs)
    )


@pytest.fixture(scope="module")
def starts(problem):
    """The meta-learned start, and a random one."""
    return jax.jit(lambda problem: (METHOD.fit(KEY, problem)[0], METHOD.init(KEY, 7)))(problem)


@jax.jit
def loss_after_finetuning(method, params, support, query):
    params = method.finetune(KEY, params, support)
    return method.loss(params, method.play(None, params, query)[0])


def test_the_mean_field_leaves_out_an_agents_own_action():
    fields = jax.jit(mean_field)(np.float32([[1, 1, 0], [0, 1, 0]]))
    np.testing.assert_allclose(fields, [[0.5, 0.5, 1], [0.5, 0, 0.5]])


def test_another_agents_action_changes_q(starts):
    situation = Situation(np.ones((2, 7)), np.zeros((2, 7)), np.float32([[0] * 7, [0] * 6 + [1]]))
    yes = np.array(jax.jit(Agents(16).apply)(starts[1]["agents"], situation))
    assert abs(yes[0, 0] - yes[1, 0]) > 1e-5


def test_the_state_and_the_reward_of_a_window():
    window = Interactions.single(np.array([2, 0, 0, 1]), np.array([True, True, False, True]))
    window = window.replace(mask=np.arange(4) > 0)
    after = jax.jit(Situation(np.ones(3), np.full(3, 0.2), np.zeros(3)).after)(np.ones(3), window)
    np.testing.assert_allclose([after.share, after.earned], [[0.5, 0.5, 1], [0.35, 0.6, 0.2]], 1e-6)
    reward = jax.jit(rewards, static_argnums=2)(window, np.array([0, 0.7, 0.6, 0.7]), 3)
    np.testing.assert_allclose(reward, [-0.3, -0.1, 0], atol=1e-6)


def test_tasks_are_disjoint_halves_in_order_of_accuracy(problem):
    logs, halves = jax.device_get((problem.train, jax.jit(task_halves)(problem.train)))
    accuracy = np.add.reduceat(1.0 * logs.answers.correct, logs.offsets[:-1]) / logs.lengths
    order = halves.T.ravel()[: len(accuracy)]
    assert len(set(order)) == len(accuracy) and (np.diff(accuracy[order]) >= 0).all()


@pytest.mark.parametrize("group", [0, 1])
def test_adapting_from_the_learned_start_beats_a_random_one_and_not_adapting(starts, group):
    def loss(method, start):
        return loss_after_finetuning(method, start, history(group), history(group))

    learned = loss(METHOD, starts[0])
    assert learned < 0.5 * loss(METHOD, starts[1])
    assert learned < 0.5 * loss(METHOD.replace(inner_rate=0.0), starts[0])


def test_the_finetune_reads_the_latest_share_of_windows(starts):
    # With every action random, an early answer changes no input of the predictor.
    method, spoiled = METHOD.replace(explore=1.0), history(0).correct ^ (np.arange(20) < 10)
    support = history(0).replace(correct=spoiled)
    latest, both = (
        loss_after_finetuning(method.replace(finetune_share=share), starts[0], support, history(0))
        for share in (0.5, 1.0)
    )
    assert latest < 0.5 * both


def test_each_student_is_set_their_own_weak_concepts(starts, problem):
    rank, allowed = jax.jit(METHOD.rank), np.arange(7) < 6
    for group, weak in enumerate(WEAK):
        found = rank(KEY, starts[0], problem.context, history(group), allowed)
        assert np.isin(found.exercises, weak).all()
