"""The attention block of AKT and simpleKT, and the layout that lets one pass serve many questions.

Tokens are `T` answers, then `Q` questions that might come next. Only the answers are keys, so the
questions do not see each other. In training, `Q` is 0.
"""

import flax.linen as nn
import jax
import jax.numpy as jnp
from flax import struct

from jaxtutor.base import Array
from jaxtutor.nets.blocks import Dense, dropout, fold

HIDDEN = -1e30


class Layout(struct.PyTreeNode):
    position: Array  # [T + Q] answers of the same student before each token
    visible: Array  # [T + Q, T] bool: those answers

    @classmethod
    def of(cls, first: Array, mask: Array, questions: int = 0) -> Layout:
        """From the answers' `first` and `mask` `[T]`. The questions follow the last student."""
        student = jnp.cumsum(first)
        asker = jnp.append(student, jnp.full(questions, student[-1]))
        earlier = jnp.arange(len(mask)) < jnp.arange(len(asker))[:, None]
        visible = earlier & mask & (student == asker[:, None])
        return cls(visible.sum(-1), visible)

    @property
    def answers(self) -> Layout:
        """The layout without its questions."""
        count = self.visible.shape[1]
        return Layout(self.position[:count], self.visible[:count])

    @property
    def age(self) -> Array:
        """`[T + Q, T]` how many steps back each answer lies."""
        return jnp.maximum(self.position[:, None] - self.position[: self.visible.shape[1]], 0)


def attention_weights(
    logits: Array, own: Array, layout: Layout, decay: Array | None = None
) -> tuple[Array, Array, Array]:
    """Weights on earlier answers `[H, Q, T]` and on the token itself `[H, Q, 1]`, and their sum.

    `logits` and `own` have those shapes, and the weights are not yet divided by the sum. With a
    `decay` `[H]`, each logit first shrinks with AKT's distance: the root of the answer's age times
    the plain attention paid to what came after it.
    """

    def exponentials(logits: Array) -> tuple[Array, Array]:
        logits += jnp.where(layout.visible, 0, 2 * HIDDEN)  # unlike a select, free in the gradient
        top = jax.lax.stop_gradient(jnp.maximum(logits.max(-1, keepdims=True), own))
        return jnp.exp(logits - top), jnp.exp(own - top)

    if decay is not None:
        past, present = jax.lax.stop_gradient(exponentials(logits))
        # A running sum as a product, which XLA does many times faster.
        so_far = past @ jnp.tri(past.shape[-1]).T
        later = 1 - so_far / (so_far[..., -1:] + present)
        logits = _shrink(logits, decay[:, None, None], jnp.sqrt(jnp.maximum(later, 0) * layout.age))
    past, present = exponentials(logits)
    return past, present, past.sum(-1, keepdims=True) + present


@jax.checkpoint  # cheaper to redo than to keep
def _shrink(logits: Array, decay: Array, distance: Array) -> Array:
    factor = jnp.exp(-decay * distance)
    return logits * jnp.where(factor > 1e-5, factor, 1e-5)


class AttentionBlock(nn.Module):
    """Attention whose queries and keys share a projection, then a residual and a layer norm."""

    heads: int
    feed_forward: int  # the width of the MLP that follows; 0 leaves it out
    decays: bool = False

    @nn.compact
    def __call__(
        self, key: Array | None, x: Array, values: Array | None, layout: Layout, chance: Array
    ) -> Array:
        """Tokens `[T + Q, D]` read `values` `[T, D]` of strictly earlier answers.

        With no `values` it is self-attention, in which a token also sees itself. `chance` is the
        dropout rate, used where there is a `key`.
        """
        count, width = layout.visible.shape[1], x.shape[-1]

        def project(tokens: Array) -> Array:
            return Dense(width)(tokens).reshape(len(tokens), self.heads, -1).swapaxes(0, 1)

        queries = project(x) * (width // self.heads) ** -0.25
        if self.decays:
            # Decay pulls logits towards 0, so it favours recent answers only if they are above it.
            queries += 2 * (width // self.heads) ** -0.5
        shown = project(x if values is None else values)
        own = jnp.sum(queries**2, -1, keepdims=True)
        decay = None
        if self.decays:
            decay = jax.nn.softplus(self.param("decay", _spread_decays, self.heads))
        past, present, total = attention_weights(
            queries @ queries[:, :count].swapaxes(1, 2),
            own if values is None else jnp.full_like(own, HIDDEN),
            layout,
            decay,
        )
        mixed = past @ shown[:, :count] + (present * shown if values is None else 0)
        update = Dense(width)((mixed / total).swapaxes(0, 1).reshape(x.shape))
        x = nn.LayerNorm()(x + dropout(key, update, chance))
        if not self.feed_forward:
            return x
        update = Dense(width)(nn.relu(Dense(self.feed_forward)(x)))
        return nn.LayerNorm()(x + dropout(fold(key, 1), update, chance))


def sinusoids(position: Array, width: int) -> Array:
    """Position codes `[P, width]` for `position` `[P]`, each below `P`."""
    index = jnp.arange(width)
    angles = jnp.arange(len(position))[:, None] * 1e-4 ** (index // 2 * 2 / width)
    return jnp.sin(angles + index % 2 * jnp.pi / 2)[position]


def _spread_decays(key: Array, heads: int) -> Array:
    return jnp.linspace(-2.0, 1.0, heads)
