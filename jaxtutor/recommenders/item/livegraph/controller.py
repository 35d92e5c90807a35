"""The controller (Eqs. 10 and 12 to 14): a student's state to the weights of the three signals."""

import jax
import jax.numpy as jnp
from flax import struct

from jaxtutor.base import Array, Interactions, PyTree, rate, size
from jaxtutor.kernels import lists
from jaxtutor.kernels.ranking import listwise_loss
from jaxtutor.learning.adapt import adapt
from jaxtutor.nets.blocks import Head
from jaxtutor.recommenders.item.livegraph.graph import Graph
from jaxtutor.recommenders.item.livegraph.vae import Belief

STATE = 13
_NETWORK = Head(32, 3)


class Scored(struct.PyTreeNode):
    """Candidates, ready to be fused."""

    asked: Interactions  # [L]; `correct` is a label only where the answers are known
    signals: Array  # [L, 3] standardised
    wrong: Array  # [L] the logit of a wrong answer
    state: Array  # [STATE]

    @property
    def chance(self) -> Array:
        return jax.nn.sigmoid(-self.wrong)


class Controller(struct.PyTreeNode):
    enabled: bool = struct.field(pytree_node=False, default=True)  # False learns constant weights
    initial_uncertainty: float = rate(0.15, low=1e-3, high=0.99)
    inner_steps: int = size(5, low=0)
    inner_rate: float = rate(0.01, high=1.0)

    def init(self, key: Array) -> PyTree:
        rest = (1 - self.initial_uncertainty) / 2
        params = _NETWORK.init(key, jnp.zeros(STATE))
        params["params"]["Dense_1"]["bias"] = jnp.log(
            jnp.array([rest, rest, self.initial_uncertainty])
        )
        return params

    def weights(self, params: PyTree, state: Array) -> Array:
        """Eq. 10 `[3]`, which sum to 1."""
        return jax.nn.softmax(jnp.asarray(_NETWORK.apply(params, state * self.enabled)))

    def loss(self, params: PyTree, sharpness: Array, scored: Scored) -> Array:
        """The list-wise loss `[]`. Fused z-scores have a narrow range, which `sharpness` widens."""
        scores = sharpness * scored.signals @ self.weights(params, scored.state)
        return listwise_loss(scores, ~scored.asked.correct, scored.asked.mask)

    def adapted(self, params: PyTree, sharpness: Array, support: Scored) -> PyTree:
        """Eq. 13: the parameters after a few steps on one student. Gradients pass through them."""
        if not self.enabled:
            return params
        return adapt(
            lambda params: self.loss(params, sharpness, support),
            params,
            self.inner_steps,
            self.inner_rate,
            second_order=True,
        )[0]


def system_state(
    history: Interactions,
    timed: bool,
    belief: Belief,
    graph: Graph,
    uncertainty: Array,
    probes: Array,
) -> Array:
    """`[STATE]`, each entry near 1 in size. `uncertainty` is the candidates' mean U."""
    mastery = jax.nn.sigmoid(belief.logits)
    entries = (
        jnp.log1p(history.mask.sum()) / 5,
        *(lists.mean(history.correct[-n:], history.mask[-n:]) for n in (len(history.mask), 5, 20)),
        jnp.mean(belief.evidence[:, 2] + belief.evidence[:, 3] > 0),
        mastery.mean(),
        jnp.sqrt(mastery.var() + 1e-8),
        jnp.exp(belief.log_variance / 2).mean(),
        graph.entropy,
        graph.change,
        uncertainty,
        jnp.log1p(probes),
        jnp.log1p(jnp.where(timed & history.mask[-1], history.gap[-1], 0)) / 5,
    )
    return jax.lax.stop_gradient(jnp.array(entries))


def reward(accuracy: Array, entropy: Array, probes: Array) -> Array:
    """Eq. 12 `[]`, with the mean `entropy` of an edge: their sum would swamp the rest."""
    return accuracy - 0.01 * entropy - 0.001 * probes
