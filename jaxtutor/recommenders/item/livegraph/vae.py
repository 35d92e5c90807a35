"""The Graph-VAE (Eqs. 3 to 5): from a history to a belief about the student.

The prior reads the pooled text of the concepts met. The posterior moves from it along each
concept's embedding, as far as that concept's evidence and its neighbours' say. The latent vector
has one more entry than an embedding, for ability.
"""

import jax
import jax.numpy as jnp
import optax
from flax import struct

from jaxtutor.base import Array, Interactions, PyTree, rate, size
from jaxtutor.kernels.concept_kernel import smooth
from jaxtutor.kernels.exercises import mean_over
from jaxtutor.nets.blocks import Head
from jaxtutor.recommenders.item.livegraph import evidence
from jaxtutor.recommenders.item.livegraph.evidence import EVIDENCE, RESIDUAL, TRAITS

_LEARNED_TEXT = 16  # the width of the vectors that stand in for text
_LOG_VARIANCE = -3.0  # of the prior at the start, so that early samples do not drown the signal


class Belief(struct.PyTreeNode):
    """About one student."""

    mean: Array  # [d + 1]
    log_variance: Array  # [d + 1]
    divergence: Array  # [] from the prior
    logits: Array  # [C] what the student adds to the logit of a right answer
    state: Array  # [d] Eq. 5's h+
    evidence: Array  # [C, 2 EVIDENCE] each concept's, then its neighbours'
    preference: Array  # [C] for variety, from 0 to 1


class GraphVAE(struct.PyTreeNode):
    enabled: bool = struct.field(pytree_node=False, default=True)  # False leaves raw evidence
    width: int = size(32)  # d
    hidden: int = size(16)
    beta: float = rate(0.1)

    def init(self, key: Array, embeddings: Array, text: Array | None) -> PyTree:
        keys, words = jax.random.split(key, 3), _LEARNED_TEXT if text is None else text.shape[1]
        learned = jax.random.normal(keys[0], (len(embeddings), words)) / words**0.5
        return {
            "embeddings": embeddings,
            "prior": 0.02 * jax.random.normal(keys[1], (words + 1, 2 * self.width + 2)),
            "encoder": self._encoder.init(keys[2], jnp.zeros(2 * EVIDENCE)),
            "trust": jnp.array(
                [0.2, 0.2, 1.0]
            ),  # in a concept's residual, its neighbours', and all
            "easiness": jnp.zeros(TRAITS).at[0].set(1),
        } | ({"text": learned} if text is None else {})

    def encode(
        self,
        key: Array | None,
        params: PyTree,
        fixed: PyTree,
        strength: Array,
        history: Interactions,
    ) -> Belief:
        """The belief after `history` `[T]`, at the posterior's mean or, with a key, at a sample."""
        own, overall = evidence.by_concept(fixed["bank"], history)
        near, embeddings = smooth(strength, own) * self.enabled, params["embeddings"]
        both = jnp.hstack([own, near])
        pull, precision, preference = jnp.asarray(self._encoder.apply(params["encoder"], both)).T
        pull += params["trust"][0] * own[:, RESIDUAL] + params["trust"][1] * near[:, RESIDUAL]

        met, text = 1.0 * jnp.any(own != 0, 1), fixed.get("text", params.get("text"))
        pooled = jnp.append(met @ text / jnp.maximum(met.sum(), 1), 1)
        prior_mean, prior_log_variance = jnp.split(pooled @ params["prior"], 2)
        basis = embeddings / self.width**0.5
        shift = jnp.append(pull @ basis, params["trust"][2] * overall)
        gained = jax.nn.softplus(precision) * met
        shrink = jnp.log1p(jnp.append(gained @ basis**2, gained.sum()))
        mean, log_variance = prior_mean + shift, prior_log_variance + _LOG_VARIANCE - shrink
        apart = shift**2 * jnp.exp(-prior_log_variance - _LOG_VARIANCE)
        divergence = jnp.sum(apart + jnp.expm1(-shrink) + shrink) / 2

        theta = (
            mean
            if key is None
            else mean + jnp.exp(log_variance / 2) * jax.random.normal(key, mean.shape)
        )
        logits = basis @ theta[:-1] + theta[-1]
        state = jax.nn.softmax(logits) @ embeddings
        mean, log_variance, divergence, logits, state = (
            x * self.enabled for x in (mean, log_variance, divergence, logits, state)
        )
        preference = jax.nn.sigmoid(preference)
        return Belief(mean, log_variance, divergence, logits, state, both, preference)

    def logits(self, params: PyTree, fixed: PyTree, belief: Belief, asked: Interactions) -> Array:
        """Of a right answer to each of `asked` `[L]`: theta . z_e - b_e."""
        return (
            mean_over(belief.logits, asked.concepts)
            + evidence.traits(fixed["bank"], asked) @ params["easiness"]
        )

    def loss(self, params: PyTree, fixed: PyTree, belief: Belief, answers: Interactions) -> Array:
        """Minus Eq. 3 `[]`, for `answers` `[L]`, divided by their number."""
        losses = optax.sigmoid_binary_cross_entropy(
            self.logits(params, fixed, belief, answers), answers.correct
        )
        return (losses @ answers.mask + self.beta * belief.divergence) / jnp.maximum(
            answers.mask.sum(), 1
        )

    @property
    def _encoder(self) -> Head:
        return Head(self.hidden, 3, use_bias=False)  # so that no evidence means no pull


def prepare_text(text: Array) -> Array:
    """Vectors `[C, D]` centred, and scaled to a mean square length of 1."""
    centred = text - text.mean(0)
    return centred * jax.lax.rsqrt(jnp.sum(centred**2) / len(text) + 1e-12)
