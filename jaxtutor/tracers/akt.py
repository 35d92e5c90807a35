"""AKT (Ghosh, Heffernan and Lan 2020): Rasch embeddings, and attention that decays with distance.

One encoder reads the answers. Then, in each block, the questions attend to each other and retrieve
from the encoded answers. An answer with several concepts is one token, whose concept vectors are
their mean.
"""

import flax.linen as nn
import jax.numpy as jnp

from jaxtutor.base import Array, Curriculum, Interactions, rate, size
from jaxtutor.learning.learners import AdamW
from jaxtutor.nets.attention import AttentionBlock, Layout
from jaxtutor.nets.blocks import by_outcome, fold, lookup, mean_rows
from jaxtutor.tracers.base import PAPER, QUICK, ExerciseAware, Training
from jaxtutor.tracers.windowed import Head, Windowed


class AKT(ExerciseAware, Windowed):
    SIZES = {
        "quick": ("width=16", "feed_forward=16", "blocks=1", "training.length=32", *QUICK),
        "paper": (
            *("width=256", "feed_forward=512", "heads=8", "blocks=4", "training.length=200"),
            *(*PAPER, "training.optimizer.learning_rate=1e-4", "dropout=0.2"),
        ),
    }

    width: int = size(32, low=2)
    feed_forward: int = size(64)
    heads: int = size(2)
    blocks: int = size(2)
    dropout: float = rate(0.05, high=0.95)
    exercise_dropout: float = rate(0.03, high=1.0)
    exercise_penalty: float = rate(400.0)
    training: Training = Training(epochs=10, batch=16, length=64, optimizer=AdamW(6e-3, 0.2))

    def network(self, curriculum: Curriculum) -> nn.Module:
        counts = curriculum.num_concepts, curriculum.num_exercises
        return Network(*counts, self.width, self.feed_forward, self.heads, self.blocks)


class Network(nn.Module):
    concepts: int
    exercises: int
    width: int
    feed_forward: int
    heads: int
    blocks: int

    @nn.compact
    def __call__(
        self, key: Array | None, tokens: Interactions, layout: Layout, chance: Array
    ) -> Array:
        normal, zeros = nn.initializers.normal(1.0), nn.initializers.zeros
        table = self.param("concept", normal, (self.concepts, 2 * self.width))
        concept, variation = jnp.split(
            mean_rows(table, tokens.concepts, tokens.concepts >= 0), 2, -1
        )
        table = self.param("outcome", normal, (2, 2 * self.width))
        outcome, outcome_variation = jnp.split(by_outcome(table, tokens.correct), 2, -1)
        difficulty = lookup(self.param("exercise", zeros, (self.exercises, 1)), tokens.exercise)
        difficulty *= 5  # so that Adam spreads the scalars, which alone tell exercises apart
        x = question = concept + difficulty * variation
        y = (question + outcome + difficulty * outcome_variation)[: layout.visible.shape[1]]

        def attend(number: int, feed_forward: int, x: Array, values: Array, seen: Layout) -> Array:
            block = AttentionBlock(self.heads, feed_forward, decays=True)
            return block(fold(key, number), x, values, seen, chance)

        for block in range(self.blocks):
            y = attend(3 * block + 1, self.feed_forward, y, None, layout.answers)
        for block in range(self.blocks):
            x = attend(3 * block + 2, 0, x, None, layout)
            x = attend(3 * block + 3, self.feed_forward, x, y, layout)
        return Head((2 * self.width, self.width))(
            fold(key, 0), jnp.concatenate([x, question], -1), chance
        )
