import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

from jaxtutor.base import Interactions, Observation, take
from jaxtutor.nets.codes import Encoder, Graph
from jaxtutor.recommenders.path.pksd import PKSD, digest
from jaxtutor.recommenders.path.player import Turn
from jaxtutor.simulator.classroom import Hidden
from tests.recommenders.untrained import chain_problem, quickly, random_nets

SMALL = {"width": 8, "code": 4, "code_width": 8, "starts": 64, "episodes": 16, "rounds": 100}
CONCEPTS = 7


@pytest.fixture(scope="module")
def problem():
    return chain_problem(length=3)


@pytest.mark.parametrize("encoder", ["mlp", "graph"])
def test_true_mastery_moves_the_policy_in_phase_one_alone(problem, encoder):
    method = PKSD(encoder=encoder, **SMALL)

    def policies(key, nets, problem, truth, student, done):
        context, half = problem.context, jnp.full(CONCEPTS, 0.5)
        params = {"fixed": method.prepare(key, problem), "nets": nets}
        history = problem.train.before(student, 8, context.history)
        hidden = Hidden(truth, truth, truth)
        seen = Observation(half, half, 0, False, 0.0, half, None, take(history, 0), hidden)
        tutor = method.policy(params, context)
        carry = tutor.start(key, history, seen)
        turn = Turn(params | {"round": done}, context, seen, 0, True)
        return tutor.step(key, carry, seen)[1], method.act(key, turn, carry[0])[1]

    low, high, unknown = (np.full(CONCEPTS, x, np.float32) for x in (0.1, 0.9, np.nan))
    cases = [(low, 0, 29), (high, 0, 29), (unknown, 0, 30), (low, 1, 30)]
    run = quickly(jax.vmap(policies, (None, None, None, 0, 0, 0)))
    given = jax.random.key(0), random_nets(method, problem), problem
    decisions = jax.device_get(run(*given, *map(np.array, zip(*cases, strict=True))))
    tested, training = (decision.preferences for decision in decisions)
    assert np.isfinite(tested).all()
    np.testing.assert_allclose(tested[1:3], tested[[0, 0]], atol=1e-6)
    assert np.abs(training[0] - training[1]).max() > 1e-3
    np.testing.assert_allclose(training[2], tested[0], atol=1e-6)
    # The observations are equal, so only the adapter can tell these two students apart.
    assert np.abs(tested[3] - tested[0]).max() > 1e-5


@pytest.fixture(scope="module")
def trained(problem):
    """Training's curves, then what validation students show before and after it."""
    method = PKSD(**SMALL)

    def run(key, nets, problem):
        context, (params, practice) = problem.context, method.set_up(key, problem)
        held_out = method.set_up(key, problem.replace(train=problem.valid))[1]
        after, curves = method.train(key, context, params | {"nets": nets}, practice)

        def probe(case):
            now = after | {"nets": after["nets"] | {"adapter": case[0]}, "round": case[1]}
            episodes = method.gather(key, now, context, held_out)[0]
            grads = jax.grad(lambda x: method.loss(key, now | {"nets": x}, context, episodes))
            seen = episodes.choices["concept"].inputs
            return {
                "error": method.distillation_error(now, episodes),
                "error_in_play": jnp.mean((seen.estimate - seen.target) ** 2),
            } | {name: optax.tree.norm(x) for name, x in grads(now["nets"]).items()}

        adapters = jax.tree.map(lambda *x: jnp.stack(x), nets["adapter"], after["nets"]["adapter"])
        return curves, jax.lax.map(probe, (adapters, jnp.array([0, 99])))

    return jax.device_get(quickly(run)(jax.random.key(0), random_nets(method, problem), problem))


def test_distillation_waits_for_phase_two_and_carries_over_to_held_out_students(trained):
    curves, probes = trained
    errors = curves["distillation_error"]
    assert errors[25:30].mean() > 0.7 * errors[:5].mean()
    assert probes["error"][1] < 0.3 * probes["error"][0]
    np.testing.assert_allclose(probes["error"], probes["error_in_play"], rtol=1e-4)


def test_the_teacher_learns_in_phase_one_and_the_adapter_in_phase_two(trained):
    learns = {name: list(trained[1][name] != 0) for name in ("concept", "teacher", "adapter")}
    assert learns == {"concept": [True, True], "teacher": [True, False], "adapter": [False, True]}


def test_digest_counts_recent_answers_most_and_skips_padding():
    answers = Interactions.single(np.zeros(4, int), np.array([True, True, False, True])).replace(
        concepts=np.array([[1, -1], [0, 1], [1, -1], [0, -1]]), mask=np.arange(4) > 0
    )
    counts = [0, 2**-0.5, 1 + 3**-0.5, 3**-0.5]
    np.testing.assert_allclose(
        jax.jit(digest, static_argnums=1)(answers, 2), np.log1p(counts), 1e-5
    )


def test_the_graph_encoder_is_a_convolution_over_vectors_joined_with_values():
    rng, encoder = np.random.default_rng(0), Encoder(width=4, size=2)
    links, vectors, values = rng.random((5, 5)), rng.normal(size=(5, 3)), rng.normal(size=(2, 5))
    inputs = values, Graph(links + links.T, vectors)
    shapes = jax.eval_shape(encoder.init, jax.random.key(0), inputs)
    params = jax.tree.map(lambda x: rng.normal(0, 0.2, x.shape), shapes)
    first, last, value = (params["params"][name] for name in ("Dense_0", "Dense_1", "value"))
    for row, code in zip(values, np.asarray(jax.jit(encoder.apply)(params, inputs)), strict=True):
        nodes = (links + links.T) @ np.c_[vectors, row] @ np.r_[first["kernel"], value.T]
        pooled = np.maximum(nodes + first["bias"], 0).mean(0)
        np.testing.assert_allclose(code, np.tanh(pooled @ last["kernel"] + last["bias"]), atol=1e-5)
