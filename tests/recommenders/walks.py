"""A hand-made course and students who learn at a set pace, for the methods that walk a graph.

The prerequisites are 0 -> 1 -> 2 -> 3, 4 -> 3 and 4 -> 5. Concept 6 stands alone with two
exercises, and 7, a prerequisite of 0, has none. The others have five each.
"""

from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np

from jaxtutor.base import Curriculum, Interactions
from jaxtutor.recommenders.base import Context, Problem
from jaxtutor.simulator.classroom import Classroom, Task
from jaxtutor.tracers.base import Trainable
from jaxtutor.tracers.ensemble import Ensemble

OWNER = np.repeat(np.arange(7), [5] * 6 + [2])
WRONG = np.resize([0.5, 0.1, 0.9, 0.3, 0.7], len(OWNER))
CURRICULUM = Curriculum.plain(8).replace(
    num_exercises=len(OWNER),
    concepts=OWNER[:, None],
    attempts=np.full(len(OWNER), 1e6),
    right=1e6 * (1 - WRONG),
    by_concept=np.arange(len(OWNER)),
    concept_offsets=OWNER.searchsorted(np.arange(9)),
)
BEFORE, SIMILAR = np.zeros((2, 8, 8), bool)
BEFORE[[0, 1, 2, 4, 4, 7], [1, 2, 3, 3, 5, 0]] = True
SIMILAR[[0, 0, 0, 5], [5, 6, 7, 6]] = True
SIMILAR |= SIMILAR.T
CONTEXT = Context(CURRICULUM, {}, BEFORE, SIMILAR, length=24, history=1)


class Paced(Trainable):
    """Its state is mastery, which any answer raises by the concept's pace."""

    def start(self, params, curriculum):
        return params["mastery"]

    def observe(self, params, curriculum, state, answer):
        return jnp.minimum(state + params["pace"] * (jnp.arange(8) == answer.concepts[0]), 0.99)

    def predict(self, params, curriculum, state, answers):
        return jax.scipy.special.logit(state)[answers.concepts[:, 0]]

    def features(self, params, curriculum, state):
        return state


def walk(method, mastery, pace, targets, seed=0):
    """An episode of the untrained `method`, which draws evenly among what it is allowed."""
    student = {"mastery": mastery, "pace": pace}
    student = {name: np.full((1, 8), x, np.float32) for name, x in student.items()}
    wanted = 1.0 * np.isin(np.arange(8), targets)
    return SimpleNamespace(**jax.device_get(_walk(method, student, wanted, seed)))


def stops(walked):
    """Each stop's concept and number of exercises."""
    begins = np.flatnonzero(~walked.choices["exercise"].acted)
    lengths = np.diff(begins, append=CONTEXT.length)
    return list(zip(walked.concept[begins].tolist(), lengths.tolist(), strict=True))


@jax.jit
def _walk(method, student, wanted, seed):
    key, model = jax.random.key(seed), Ensemble(Paced(), student, CURRICULUM)
    context, room = CONTEXT.replace(models={"dimkt": model}), Classroom(model, model)
    params = {"fixed": method.prepare(key, Problem(context, None, None)), "nets": None}
    lesson, seen = room.begin(model.start(), model.start(), Task(wanted, jnp.bool_(False)))
    memory = method.remember(params["fixed"], context, Interactions.none())
    practice = SimpleNamespace(room=room, begin=lambda key: (lesson, memory, seen))

    class Recorded(type(method)):
        """Passes what was taught out of the episode, in a choice's place."""

        def act(self, key, turn, memory):
            memory, decision, choices = super().act(key, turn, memory)
            taught = {"concept": decision.logits.argmax(), "exercise": decision.exercise}
            return memory, decision, choices | {"taught": taught}

        def apply(self, key, turn, name, inputs):
            return jnp.zeros(inputs.traits.shape[-1]), jnp.float32(0)

    episode = Recorded(**vars(method)).play(key, params, context, practice)
    return vars(episode) | episode.choices["taught"]
