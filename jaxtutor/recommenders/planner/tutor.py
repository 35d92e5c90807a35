"""The planner's choices for one student: step by step as answers come, or as a list."""

from typing import cast

import jax
import jax.numpy as jnp
from flax import struct

from jaxtutor.base import Array, Decision, Interactions, Metrics, Observation, rate, select, take
from jaxtutor.kernels.exercises import mean_over
from jaxtutor.recommenders.base import Context, set_exercise
from jaxtutor.recommenders.planner.worth import Aim
from jaxtutor.simulator.classroom import Task
from jaxtutor.tracers.ensemble import Ensemble
from jaxtutor.tracers.growth import Growth, Learner

_LATER = 8  # the best concepts now, which stand for the steps left
_SHORTLIST = 12  # the fewest concepts that a list is made from
_MEMBERS = Aim(cast(Growth, None), 0, 0, 0, 0)  # the axes to map over


class Judgement(struct.PyTreeNode):
    """How the members' expected gains become one score."""

    caution: float = rate(0.5)  # times their standard deviation is taken off
    foresight: float = rate(0.5)  # the weight of the steps left
    support: float = rate(3.0)  # logged cases at which a gain counts by half


class Lesson(struct.PyTreeNode):
    """One student in one episode."""

    state: Learner  # [members]
    learned: Array  # [members, C] since the episode began
    familiar: Array  # [C] logged steps into each concept, from those that the student has met
    left: Array  # steps, this one included


class Tutor(struct.PyTreeNode):
    """Implements `base.Policy`, in a classroom."""

    ensemble: Ensemble
    shelves: Array  # [C, M] exercises, padded with -1
    steps: Array  # [C, C] in the training log
    context: Context
    judgement: Judgement

    def start(self, key: Array, history: Interactions, observation: Observation) -> Lesson:
        return self.begin(self.ensemble.after(history), self.context.length)

    def step(self, key: Array, carry: Lesson, observation: Observation) -> tuple[Lesson, Decision]:
        answer = cast(Interactions, observation.answer)
        after = self._advanced(carry, self.ensemble.observe(carry.state, answer))
        lesson = select(answer.mask, after, carry)
        scores, _ = self.scores(lesson, observation.task, self.aims(lesson, observation.task))
        concept, slot = jnp.unravel_index(scores.argmax(), scores.shape)
        decision = set_exercise(self.context.curriculum, self.shelves[concept, slot], concept)
        return lesson, decision.replace(preferences=scores.max(1).clip(-1))

    def begin(self, state: Learner, steps: int) -> Lesson:
        met = self._model.met(take(state, 0))
        familiar = jnp.where(met.any(), met, True).astype(float) @ self.steps
        return Lesson(state, jnp.zeros(state.rows.shape[:2]), familiar, jnp.float32(steps))

    def scores(self, lesson: Lesson, task: Task, aims: Aim) -> tuple[Array, Array]:
        """What each exercise on the shelves is worth now, and for its own concepts alone.

        Both are `[C, M]`, and 0 where it cannot help.
        """
        shelves, bank = self.shelves, self.context.curriculum.bank
        asked = take(bank, shelves.ravel())
        each = jax.vmap(jax.vmap(Aim.direct, (None, None, 0)), (_MEMBERS, 0, None))
        (direct, added), trust = each(aims, lesson.state, asked), self._trust(lesson, task, asked)

        def judged(gains: Array) -> Array:
            mean = gains.mean(0)
            # What is in doubt still beats what cannot help at all.
            value = jnp.maximum(mean - self.judgement.caution * gains.std(0), mean / 100)
            return jnp.where(shelves >= 0, (value * trust).reshape(shelves.shape), -jnp.inf)

        alone = judged(direct.sum(2))
        values, concepts = jax.lax.top_k(alone.max(1), min(_LATER, len(alone)))
        later = take(bank, shelves[concepts, alone.argmax(1)[concepts]])
        shares = jax.nn.softmax(4 * jnp.log(values.clip(1e-12)))
        times = self.judgement.foresight * (lesson.left - 1) * shares
        prices = jax.vmap(Aim.indirect, (_MEMBERS, 0, None, None))(aims, lesson.state, later, times)
        return judged(jnp.sum(direct + added * prices[:, asked.concepts], 2)), alone

    def plan(self, state: Learner, task: Task, count: int) -> tuple[Array, Array]:
        """The first exercises `[count]` of a path made before any answer; -1 once none can help.

        Also whether each is mostly a preparation. No concept recurs more than it has exercises.
        """
        curriculum, begun = (
            self.context.curriculum,
            self.begin(state, max(count, self.context.length)),
        )
        aims = self.aims(begun, task)  # only an answer could change them
        # Practice hardly moves other concepts, so a glance picks the shelves worth a search.
        glance = self.replace(shelves=self.shelves[:, ::4]).scores(begun, task, aims)[0].max(1)
        concepts = jax.lax.top_k(glance, min(max(_SHORTLIST, 2 * count), len(glance)))[1]
        tutor = self.replace(shelves=self.shelves[concepts])

        def step(carry: tuple[Lesson, Array], _: None) -> tuple[tuple[Lesson, Array], tuple]:
            lesson, room = carry
            found = tutor.scores(lesson, task, aims)
            scores, alone = (jnp.where(room[:, None] > 0, x, 0).ravel() for x in found)
            best = scores.argmax()
            exercise = jnp.where(scores[best] > 0, tutor.shelves.ravel()[best], -1)
            asked = take(curriculum.bank, exercise)
            lesson = lesson.replace(state=self._practise(lesson.state, asked), left=lesson.left - 1)
            room -= (concepts[:, None] == asked.concepts).any(1)
            return (lesson, room), (exercise, scores[best] > 2 * alone[best])

        room = jnp.diff(curriculum.concept_offsets)[concepts]
        return jax.lax.scan(step, (begun, room), length=count)[1]

    def explain(self, state: Learner, task: Task, exercises: Array, prepares: Array) -> Metrics:
        """For `exercises` `[N]` in turn, the `concept` that counts most and the `gain` on it.

        Where one `prepares` `[N]`, `serves` is its successor that the task weighs most, or else -1.
        """
        count, lesson = len(task.wanted), self.begin(state, 1)
        weights = self.aims(lesson, task).weights.mean(0)
        aims = self.aims(lesson, Task(jnp.ones(count), jnp.bool_(False)))

        def step(state: Learner, listed: tuple[Interactions, Array]) -> tuple[Learner, Metrics]:
            asked, prepares = listed
            gains = jax.vmap(Aim.direct, (_MEMBERS, 0, None))(aims, state, asked)[0].mean(0) * count
            later = prepares * weights * (self._model.needs == asked.concepts[:, None, None]).any(2)
            worth = gains * (weights[asked.concepts] + later.max(1))
            best = jnp.where(asked.concepts >= 0, worth, -1).argmax()
            serves = jnp.where(later[best].any(), later[best].argmax(), -1)
            found = {"concept": asked.concepts[best], "gain": gains[best], "serves": serves}
            return self._practise(state, asked), found

        return jax.lax.scan(step, state, (take(self.context.curriculum.bank, exercises), prepares))[
            1
        ]

    @property
    def _model(self) -> Growth:
        return cast(Growth, self.ensemble.tracer)

    def aims(self, lesson: Lesson, task: Task) -> Aim:
        """The task as each member sees it."""
        each = jax.vmap(Aim.of, (None, 0, 0, 0, None, None), _MEMBERS)
        mark = self.context.rules.threshold
        return each(self._model, self.ensemble.params, lesson.state, lesson.learned, task, mark)

    def _trust(self, lesson: Lesson, task: Task, asked: Interactions) -> Array:
        """The share `[Q]` of a gain that the log supports."""
        curriculum, half = self.context.curriculum, self.judgement.support
        # A target is in place whatever the student has met, since someone chose it.
        chosen = (task.wanted > 0) & ~task.only_unmastered
        cases = jnp.where(chosen, curriculum.concept_attempts, lesson.familiar) + 0.1
        attempts = curriculum.attempts[asked.exercise] + 0.1
        return mean_over(cases / (cases + half), asked.concepts) * attempts / (attempts + half)

    def _practise(self, state: Learner, asked: Interactions) -> Learner:
        return jax.vmap(self._model.practise, (0, 0, None))(self.ensemble.params, state, asked)

    def _advanced(self, lesson: Lesson, state: Learner) -> Lesson:
        lasting = jax.vmap(self._model.lasting)
        learned = lesson.learned + lasting(state) - lasting(lesson.state)
        return lesson.replace(state=state, learned=learned, left=(lesson.left - 1).clip(1))
