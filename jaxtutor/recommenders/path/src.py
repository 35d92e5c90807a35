"""SRC (Chen et al. 2023): a path as an ordering of a set of concepts, emitted without feedback.

Self-attention encodes the candidates, in no order. An LSTM points at one after another, by
`v . tanh(W1 (e + mean e + target) + W2 state)`, and never reads an answer. REINFORCE credits every
choice with the whole path's gain, while a second head learns to predict the answers along the path.

Our interpretations:
- The candidates are all teachable concepts. None repeats until all have been used.
- The LSTM that reads the history is the observer, held fixed. A learned layer turns its state into
  the decoder's.
- The target vector weighs the concepts' embeddings by the task's weights.
- Gains are standardised over the batch, and there is an entropy bonus. There is no critic, so
  `gae_lambda` and `value_weight` do nothing.
"""

from typing import Any

import jax
import jax.numpy as jnp
import optax
from flax import struct

from jaxtutor.base import Array, Decision, Interactions, PyTree, rate, select, size, take
from jaxtutor.kernels import policy_gradient as pg
from jaxtutor.learning.learners import AdamW
from jaxtutor.nets.blocks import dropout
from jaxtutor.nets.lstm import State
from jaxtutor.nets.pointer import Decoder, Request, SetToSequence
from jaxtutor.recommenders.base import Context, set_concept
from jaxtutor.recommenders.path.agent import Agent
from jaxtutor.recommenders.path.player import QUICK, Choice, Episodes, Turn
from jaxtutor.rollout import draw


class Emitted(struct.PyTreeNode):
    """The path so far."""

    state: State  # the decoder's
    unused: Array  # [C] bool, the candidates that may come next


class SRC(Agent):
    SIZES = {
        "quick": (*QUICK, "width=16", "embedding=16"),
        "paper": (
            *("width=64", "embedding=48", "starts=8192", "rounds=2000", "episodes=256"),
            *("optimizer.learning_rate=1e-3", "optimizer.final_share=0.01"),
        ),
    }

    width: int = size(32, low=2)  # of the decoder and the pointer
    embedding: int = size(32)
    gamma: float = rate(1.0, high=1.0)
    entropy: float = rate(0.01)  # more would drown a reward that comes once a path
    tracing_weight: float = rate(1.0)  # beta
    dropout: float = rate(0.5, high=0.99)  # before the tracing head
    optimizer: AdamW = AdamW(learning_rate=1e-2, final_share=0.1)

    def network(self, name: str) -> Any:
        return SetToSequence(self.embedding, self.width)

    def remember(self, fixed: PyTree, context: Context, history: Interactions) -> Emitted:
        return Emitted((jnp.zeros(self.width), jnp.zeros(self.width)), context.curriculum.teachable)

    def act(
        self, key: Array, turn: Turn, memory: Emitted
    ) -> tuple[Emitted, Decision, dict[str, Choice]]:
        seen, candidates = turn.observation, turn.context.curriculum.teachable
        request = Request(seen.features, seen.goal, candidates)
        decoder: Decoder = self.apply(key, turn, "path", request)
        # The features reach `start` alone, so those that follow an answer are never used.
        state = select(turn.step == 0, decoder.start, memory.state)
        log_probs = pg.masked_log_softmax(decoder.logits(state), memory.unused)
        action = draw(key, log_probs, 1)[0] if turn.exploring else log_probs.argmax()
        unused = memory.unused & (jnp.arange(len(candidates)) != action)
        after = Emitted(decoder.advance(state, action), jnp.where(unused.any(), unused, candidates))
        choice = Choice(request, memory.unused, action, log_probs, jnp.float32(0), jnp.bool_(True))
        return after, set_concept(action, log_probs), {"path": choice}

    def replay(
        self, key: Array | None, params: PyTree, context: Context, path: Choice
    ) -> tuple[Array, Array]:
        """Along one `path` `[N]`: log-probabilities `[N, C]`, and logits `[N]` of right answers.

        A `key` turns dropout on.
        """
        request = take(path.inputs, 0).replace(candidates=context.curriculum.teachable)
        decoder: Decoder = self.network("path").apply(params["nets"]["path"], request)

        def step(state: State, action: Array) -> tuple[State, tuple[Array, Array]]:
            after = decoder.advance(state, action)
            # Recomputed for the gradient, so that only one step's [H, C] is held at a time.
            return after, (jax.checkpoint(Decoder.logits)(decoder, state), after[0])

        logits, hidden = jax.lax.scan(step, decoder.start, path.action)[1]
        traced = decoder.trace(dropout(key, hidden, self.dropout))
        return pg.masked_log_softmax(logits, path.allowed), traced

    def loss(self, key: Array, params: PyTree, context: Context, episodes: Episodes) -> Array:
        """REINFORCE on each path's gain, plus the cross-entropy of the tracing head."""
        paths, keys = episodes.choices["path"], jax.random.split(key, len(episodes.gain))
        log_probs, traced = jax.vmap(self.replay, (0, None, None, 0))(keys, params, context, paths)
        gain = episodes.gain @ self.gamma ** jnp.arange(context.length)
        advantage = (gain - gain.mean()) / (gain.std() + 1e-6)
        taken = jax.nn.one_hot(paths.action, log_probs.shape[-1])
        log_ratio = jnp.sum(taken * (log_probs - paths.log_probs), -1)
        tracing = optax.sigmoid_binary_cross_entropy(traced, 1.0 * episodes.correct)
        losses = pg.clipped_surrogate(log_ratio, advantage[:, None], self.clip)
        return jnp.mean(
            losses + self.tracing_weight * tracing - self.entropy * pg.entropy(log_probs)
        )
