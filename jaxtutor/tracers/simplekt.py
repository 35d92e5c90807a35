"""simpleKT (Liu et al. 2023): plain attention, with a difficulty vector for each exercise.

An answer with several concepts is one token, whose concept vectors are their mean.
"""

import flax.linen as nn
import jax.numpy as jnp

from jaxtutor.base import Array, Curriculum, Interactions, rate, size
from jaxtutor.learning.learners import AdamW
from jaxtutor.nets.attention import AttentionBlock, Layout, sinusoids
from jaxtutor.nets.blocks import by_outcome, fold, lookup, mean_rows
from jaxtutor.tracers.base import PAPER, QUICK, ExerciseAware, Training
from jaxtutor.tracers.windowed import Head, Windowed


class SimpleKT(ExerciseAware, Windowed):
    SIZES = {
        "quick": ("width=16", "feed_forward=16", "blocks=1", "training.length=32", *QUICK),
        "paper": (
            *("width=256", "feed_forward=256", "heads=4", "blocks=2", "training.length=200"),
            *(*PAPER, "training.optimizer.learning_rate=1e-4"),
        ),
    }

    width: int = size(32, low=2)
    feed_forward: int = size(64)
    heads: int = size(2)
    blocks: int = size(2)
    exercise_penalty: float = rate(20.0)
    training: Training = Training(epochs=12, batch=16, optimizer=AdamW(4e-3, 0.1))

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
        normal, zeros, count = (
            nn.initializers.normal(1.0),
            nn.initializers.zeros,
            layout.visible.shape[1],
        )
        table = self.param("concept", normal, (self.concepts, 2 * self.width))
        concept, variation = jnp.split(
            mean_rows(table, tokens.concepts, tokens.concepts >= 0), 2, -1
        )
        difficulty = lookup(
            self.param("exercise", zeros, (self.exercises, self.width)), tokens.exercise
        )
        question = concept + difficulty * variation
        outcome = self.param("outcome", normal, (2, self.width))
        places = sinusoids(layout.position, self.width)
        x, y = (
            question + places,
            (concept + by_outcome(outcome, tokens.correct) + places)[:count],
        )
        for block in range(self.blocks):
            x = AttentionBlock(self.heads, self.feed_forward)(
                fold(key, block), x, y, layout, chance
            )
        return Head((self.width, self.width))(
            fold(key, self.blocks), jnp.concatenate([x, question], -1), chance
        )
