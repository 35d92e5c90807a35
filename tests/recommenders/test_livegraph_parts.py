"""Each part of LiveGraph, with untrained or hand-set weights."""

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxtutor import settings
from jaxtutor.base import Interactions, take
from jaxtutor.kernels import concept_kernel
from jaxtutor.recommenders.base import Ranking
from jaxtutor.recommenders.item.livegraph import LiveGraph, evidence, training
from jaxtutor.recommenders.item.livegraph.controller import STATE, Controller, Scored
from jaxtutor.recommenders.item.livegraph.graph import Graph
from jaxtutor.recommenders.item.livegraph.probing import Probes, pretrain_marginal
from jaxtutor.recommenders.item.livegraph.signals import Signals
from jaxtutor.recommenders.item.livegraph.vae import GraphVAE
from jaxtutor.studies.rerank.sweeps import SWEEPS
from jaxtutor.testing import awkward_log, problem_of

KEY, VAE = jax.random.key(0), GraphVAE(width=4, hidden=2)
FIXED = {
    "bank": {"exercises": np.zeros((1, 3), np.float32), "concepts": np.full(4, 0.5, np.float32)}
}
PAIR = np.float32([[0, 0.9, 0.01, 0], [0.9, 0, 0, 0], [0.01, 0, 0, 0], [0, 0, 0, 0]])
encode = jax.jit(VAE.encode)


def answers(concepts, correct):
    return Interactions.single(np.array(concepts), np.array(correct, bool))


@pytest.fixture(scope="module")
def vae_params():
    return jax.jit(VAE.init)(KEY, 2 * np.eye(4, dtype=np.float32), None)


def test_failing_a_concept_lowers_an_unseen_one_only_across_a_strong_edge(vae_params):
    params = vae_params | {"trust": np.float32([0.2, 0.2, 0])}
    failed, passed = (encode(None, params, FIXED, PAIR, answers([0] * 4, [x] * 4)) for x in (0, 1))
    drop = np.asarray(passed.logits - failed.logits)
    assert drop[0] > drop[1] > 0.1 and abs(drop[2]) < 0.02 * drop[0] and abs(drop[3]) < 1e-6
    np.testing.assert_allclose(failed.state, 2 * jax.nn.softmax(failed.logits), 1e-5)  # Eq. 5


def test_text_sets_the_prior_and_the_divergence_is_that_of_two_gaussians():
    text, history = (
        np.float32([[1, 0], [0, 9], [3, 0], [0, 0]]),
        answers([0, 2, 2, 2], [1, 0, 0, 1]),
    )
    params = jax.jit(VAE.init)(KEY, 2 * np.eye(4, dtype=np.float32), text)
    belief = jax.device_get(encode(None, params, FIXED | {"text": text}, PAIR, history))
    mean, log_variance = np.split(np.array([2, 0, 1]) @ np.asarray(params["prior"]), 2)
    ratio, apart = np.exp(belief.log_variance - log_variance + 3), (belief.mean - mean) ** 2
    expected = np.sum(ratio + apart / np.exp(log_variance - 3) - 1 - np.log(ratio)) / 2
    assert "text" not in params and belief.divergence == pytest.approx(expected, 1e-4)


def test_a_training_answer_is_not_counted_in_its_own_difficulty():
    logs = problem_of(awkward_log()).train

    @jax.jit
    def counts_beside(logs):
        bank, marked = evidence.count_bank(logs, 24, 7)
        return evidence.traits(bank | {"concepts": jnp.full(7, 0.5)}, marked.answers)[:, 0]

    flipped = logs.answers.replace(correct=logs.answers.correct.at[0].set(~logs.answers.correct[0]))
    changed = np.asarray(counts_beside(logs) != counts_beside(logs.replace(answers=flipped)))
    assert not changed[0] and set(np.asarray(logs.answers.exercise)[changed]) == {
        int(flipped.exercise[0])
    }
    retried = answers([0] * 4, [0] * 4).replace(exercise=np.array([5, 5, 6, 5]))
    assert evidence.fresh(retried).tolist() == [True, False, True, True]


def test_more_weight_on_diversity_raises_coverage(vae_params):
    asked = answers([0, 0, 0, 0, 2, 3], [0] * 6)
    belief = encode(None, vae_params, FIXED, PAIR, answers([0] * 4, [0] * 4))
    diversity = np.asarray(jax.jit(Signals().diversity)(PAIR, belief, asked))
    tops = [np.argsort(np.arange(6) - weight * diversity)[:3] for weight in (0, 100)]
    assert [len(set(asked.concepts[top, 0].tolist())) for top in tops] == [1, 3]


def test_the_controller_is_13_32_3_and_adapts_with_second_order_gradients():
    controller, rng = Controller(inner_rate=0.3), np.random.default_rng(0)
    support, query = (
        Scored(
            answers([0] * 9, rng.random(9) < 0.5),
            rng.normal(size=(9, 3)),
            None,
            rng.normal(size=STATE),
        )
        for _ in range(2)
    )
    params = jax.jit(controller.init)(KEY)
    assert [x.shape for x in jax.tree.leaves(params)] == [(32,), (13, 32), (3,), (32, 3)]
    np.testing.assert_allclose(controller.weights(params, np.zeros(13)), [0.425, 0.425, 0.15], 1e-5)

    @jax.jit
    @jax.value_and_grad
    def outer(shift, scored):
        start = jax.tree.map(
            lambda x: x + shift * (x.shape == (3,)) * jnp.arange(x.shape[-1]), params
        )
        return controller.loss(controller.adapted(start, 2.0, support), 2.0, scored)

    assert outer(0.0, support)[0] < controller.loss(params, 2.0, support)
    slope = (outer(0.01, query)[0] - outer(-0.01, query)[0]) / 0.02
    assert outer(0.0, query)[1] == pytest.approx(float(slope), rel=0.02)


@pytest.mark.parametrize("rule", ["variance", "information"])
def test_a_probed_edge_loses_priority_and_only_it_changes(rule):
    probes, graph = Probes(rule, when="always"), Graph.of(np.float32(0.5 - 0.5 * np.eye(4)), 2.0)
    pool = Ranking(jnp.array([7, 8, 9, -1]), None, {"chance": jnp.full(4, 0.5)})

    @jax.jit
    def turn(graph):
        probe = probes.choose(KEY, graph, pool, np.arange(4)[:, None], 0.0)
        return probes.update(graph, probe, jnp.array([True, True])), probe

    pairs = []
    for _ in range(3):
        before, (graph, probe) = graph, turn(graph)
        pairs.append(sorted(probe.exercises.tolist()))
        risen = np.argwhere(np.asarray(graph.strength != before.strength))
        assert risen.tolist() == [
            sorted(probe.concepts.tolist()),
            sorted(probe.concepts.tolist())[::-1],
        ]
    assert sorted(pairs) == [[7, 8], [7, 9], [8, 9]] and graph.strength[0, 1] > 0.5
    assert graph.entropy == pytest.approx(float(concept_kernel.mean_entropy(graph.strength)), 1e-5)


def test_a_replay_uses_each_answer_once_and_equals_probing_by_hand():
    graph, window = Graph.of(PAIR, 2.0), answers([1, 0, 0, 1, 0], [1, 1, 1, 1, 1])
    replay = jax.jit(Probes(outcome="plain").replay)
    after, count, _ = replay(KEY, graph, window, np.full(5, 0.5), 1.0)
    assert count == 2 and after.count[0, 1] == 4
    assert after.strength[1, 0] == pytest.approx((0.9 * 2 + 2) / 4)
    unprobed, count, information = replay(KEY, graph, window, np.full(5, 0.5), 0.0)
    chex.assert_trees_all_equal((unprobed, count, information), (graph, 0, 0.0))


def test_the_kernels_loss_is_the_likelihood_of_every_pair():
    loss, pairs = jax.jit(Probes(outcome="plain").loss)(
        PAIR, answers([0, 1, 0], [1, 1, 0]), np.zeros(3)
    )
    assert pairs == 4 and loss == pytest.approx(-2 * np.log(0.9 * 0.1), 1e-5)


def test_the_printed_rule_prefers_the_edge_that_its_pretrained_network_expects_least():
    context = problem_of(awkward_log()).context
    common = context.curriculum.concept_attempts > 0
    marginal = jax.jit(pretrain_marginal)(KEY, context.replace(similar=common & common[:, None]))
    assert marginal[0, 1] > 0.9 and marginal[0, 6] < 0.1
    pool = Ranking(np.array([0, 1, 6]), None, {"chance": np.full(3, 0.5)})
    graph = Graph.of(np.full((7, 7), 0.95, np.float32), 1.0, marginal)
    assert (
        6
        in jax.jit(Probes("printed").choose)(
            KEY, graph, pool, pool.exercises[:, None], 1.0
        ).concepts
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "changes", [*SWEEPS["ablations"].variants.values(), SWEEPS["printed"].variants["all four"]]
)
def test_each_ablation_and_printed_form_has_finite_gradients(changes):
    method = settings.override(settings.sized(LiveGraph(), "quick"), changes)

    @jax.jit
    def gradients(problem):
        joint, cuts = training.prepare(KEY, method, problem)
        params = joint.init(KEY, cuts)
        return jax.grad(joint.loss, 1)(KEY, params, joint.sample(KEY, params, cuts))

    found = gradients(problem_of(awkward_log()))
    chex.assert_tree_all_finite(found)
    assert take(found["kernel"]["projection"], 0).any()
