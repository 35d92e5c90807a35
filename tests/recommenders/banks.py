"""Hand-made banks and students, for the methods that search a pool of candidates."""

import jax
import numpy as np
from flax import struct

from jaxtutor.base import Curriculum, Interactions
from jaxtutor.recommenders.base import Context


class Belief(struct.PyTreeNode):
    """Stands in for a shared model."""

    vector: np.ndarray

    def believed(self, history):
        return self.vector


def bank(sets, num_concepts, length, **beliefs):
    """A context with one exercise for each of `sets`."""
    concepts, attempts = np.array([[*members, -1][:2] for members in sets]), np.full(len(sets), 10)
    curriculum = Curriculum.plain(num_concepts).replace(
        num_exercises=len(sets), concepts=concepts, attempts=1.0 * attempts, right=0.5 * attempts
    )
    models = {name: Belief(np.array(vector, float)) for name, vector in beliefs.items()}
    return Context(curriculum, models, None, None, length, history=4)


def history(context, *answers):
    """The history of `answers`, each an exercise and whether it was right."""
    exercise, correct = np.array([*[(0, 0)] * 4, *answers], int)[-4:].T
    concepts, mask = context.curriculum.concepts[exercise], np.arange(4) >= 4 - len(answers)
    return Interactions(exercise, concepts, correct > 0, np.zeros(4, bool), mask, np.ones(4))


@jax.jit
def rank(method, context, history, allowed, params=None):
    return method.rank(jax.random.key(0), params, context, history, allowed)
