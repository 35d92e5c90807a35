import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxtutor.base import Observation
from jaxtutor.kernels.moves import Move
from jaxtutor.policies.baselines import EpsilonGreedy, Scored
from jaxtutor.policies.held import Bounds, Held

S, A, R, J = Move
NONE = np.zeros(5, bool)
MOVES = np.tile(np.array([S, A, A, R, J], np.int8), (6, 1))
TEACHER = Scored(lambda _: jnp.log(jnp.array([0.4, 0.3, 0.05, 0.0, 0.25])))
ANCHORED = Bounds(NONE, teacher=TEACHER, seen=np.ones((6, 5), bool), anchor=0.5)


@pytest.mark.parametrize(
    ("bounds", "epsilon", "expected"),
    [
        (Bounds(NONE), 0, [0, 0, 0, 0, 1]),
        (Bounds(np.arange(5) > 2), 0, [0, 0, 1, 0, 0]),
        (Bounds(~NONE), 0, [1, 0, 0, 0, 0]),  # the student is already on it
        (Bounds(NONE, MOVES), 0, [0, 0, 0, 1, 0]),
        (Bounds(NONE, MOVES), 0.6, [0.2, 0.1, 0.1, 0.6, 0]),
        (ANCHORED, 0, [0.2, 0.15, 0.025, 0, 0.625]),
        (ANCHORED.replace(moves=MOVES), 0, [0.2, 0.65, 0.025, 0, 0.125]),
        (ANCHORED.replace(seen=np.eye(6, 5, dtype=bool)), 0, [0.7, 0.15, 0.025, 0, 0.125]),
        (ANCHORED.replace(withheld=np.arange(5) == 4), 0, [4 / 15, 0.7, 1 / 30, 0, 0]),
    ],
)
def test_a_policy_that_prefers_later_concepts_is_held(bounds, epsilon, expected):
    seen = Observation(jnp.zeros(0), jnp.arange(5) / 5, jnp.int32(0), jnp.bool_(True), 0.0)
    _, decision = Held(EpsilonGreedy(0.0), bounds, epsilon).step(jax.random.key(0), None, seen)
    np.testing.assert_allclose(jnp.exp(decision.logits), expected, atol=1e-6)
    assert np.isfinite(decision.preferences).all()
