"""The benchmark's environment: one model answers and is scored, and the tutor watches another."""

import jax
import jax.numpy as jnp
from flax import struct

from jaxtutor.base import (
    Array,
    Interactions,
    Observation,
    Pupils,
    PyTree,
    TimeStep,
    choice,
    member_mean,
    rate,
)
from jaxtutor.kernels import gain
from jaxtutor.tracers.ensemble import Ensemble


class Task(struct.PyTreeNode):
    """Whose mastery counts."""

    wanted: Array  # [C] weights, in any scale
    only_unmastered: Array  # [] bool: drop the concepts that begin mastered

    def weights(self, mastery: Array, threshold: Array | float) -> Array:
        """`[C]`, summing to 1, or all 0 where there is nothing to teach."""
        weights = self.wanted * ~(self.only_unmastered & (mastery >= threshold))
        return weights / jnp.where(weights.sum() > 0, weights.sum(), 1)


class Rules(struct.PyTreeNode):
    """How a simulated student answers, and how a path is scored."""

    response: str = choice("sampled", "thresholded")
    feedback: str = choice("updated", "initial")  # the state that the answers come from
    metric: str = choice("wcg", "count")
    threshold: float = rate(0.5, high=1.0)  # at which a concept counts as mastered

    def tasks(self, targets: Array, weights: Array | None = None) -> dict[str, Task]:
        """TGA on `targets` `[C]`, GPP, and any `weights` `[C]`. The count's GPP is over all."""
        return {
            "tga": Task(1.0 * targets, jnp.bool_(False)),
            "gpp": Task(jnp.ones(len(targets)), jnp.bool_(self.metric == "wcg")),
        } | ({} if weights is None else {"custom": Task(weights, jnp.bool_(False))})

    def success(self, chance: Array) -> Array:
        """How often an answer is right, where the model gives it `chance`."""
        return chance if self.response == "sampled" else 1.0 * (chance >= self.threshold)

    def gain(self, before: Array, after: Array, weights: Array) -> Array:
        """The score `[]`, or NaN where there was nothing to gain. All are `[C]`."""
        if self.metric == "count":
            return gain.normalised_count(before, after, weights, self.threshold)
        return gain.weighted_cognitive_gain(before, after, weights)


class Hidden(struct.PyTreeNode):
    """What only a privileged method sees."""

    state: PyTree  # of the model that answers
    mastery: Array  # [C]
    weights: Array  # [C] the task's, by that model


class Lesson(struct.PyTreeNode):
    task: Task
    first: Hidden
    now: Hidden
    belief: PyTree  # the state of the model that the tutor watches
    goal: Array  # [C] the task's weights, by that model


class Classroom(struct.PyTreeNode):
    """Implements `base.Stepper`. An action is a concept, and perhaps one of its exercises.

    A step's reward is the gain that it adds. The tutor's observation leaves that out, and holds
    nothing else of `student` but its answers, unless `reveals` is set.
    """

    student: Pupils
    observer: Ensemble
    rules: Rules = Rules()
    reveals: bool = struct.field(pytree_node=False, default=False)

    def begin(self, state: PyTree, belief: PyTree, task: Task) -> tuple[Lesson, Observation]:
        """An episode from the two models' states, on the concepts that training students met."""
        # On any other, a tracer's mastery is only its reading of general ability.
        task = task.replace(wanted=task.wanted * (self.student.curriculum.concept_attempts > 0))
        mastery, believed = (
            member_mean(self.student.mastery(state)),
            member_mean(self.observer.mastery(belief)),
        )
        hidden = Hidden(state, mastery, task.weights(mastery, self.rules.threshold))
        lesson = Lesson(task, hidden, hidden, belief, task.weights(believed, self.rules.threshold))
        none = self.student.curriculum.answer(jnp.int32(-1), jnp.int32(-1), jnp.bool_(False))
        return lesson, self._show(lesson, jnp.int32(-1), none.replace(mask=jnp.bool_(False)))

    def step(
        self, key: Array, state: Lesson, action: Array, exercise: Array | None = None
    ) -> tuple[Lesson, TimeStep]:
        """Without an `exercise`, the student gets a random one of the concept."""
        exercise_key, answer_key = jax.random.split(key)
        curriculum = self.student.curriculum
        exercise = curriculum.draw(exercise_key, action) if exercise is None else exercise
        asked = curriculum.answer(action, exercise, jnp.bool_(False))
        source = state.now if self.rules.feedback == "updated" else state.first
        chance = self.student.chance(source.state, jax.tree.map(lambda x: x[None], asked))[0]
        answer = asked.replace(correct=jax.random.bernoulli(answer_key, self.rules.success(chance)))
        after, seen = self.record(state, action, answer)
        return after, seen.replace(extras={"chance": chance, "exercise": exercise})

    def record(self, state: Lesson, action: Array, answer: Interactions) -> tuple[Lesson, TimeStep]:
        """`step` with an answer that comes from elsewhere."""
        truth = self.student.observe(state.now.state, answer)
        after = state.replace(
            now=state.now.replace(state=truth, mastery=member_mean(self.student.mastery(truth))),
            belief=self.observer.observe(state.belief, answer),
        )
        first = state.first
        old, new = (
            self.rules.gain(first.mastery, x.now.mastery, first.weights) for x in (state, after)
        )
        return after, TimeStep(self._show(after, action, answer), jnp.nan_to_num(new - old), {})

    def gain(self, lesson: Lesson) -> Array:
        """The score `[]` so far, or NaN where there was nothing to gain."""
        # Read afresh, so that steps whose rewards go unused need not compute mastery.
        after = member_mean(self.student.mastery(lesson.now.state))
        return self.rules.gain(lesson.first.mastery, after, lesson.first.weights)

    def _show(self, lesson: Lesson, action: Array, answer: Interactions) -> Observation:
        return Observation(
            features=self.observer.features(lesson.belief),
            mastery=member_mean(self.observer.mastery(lesson.belief)),
            action=action,
            correct=answer.correct,
            reward=jnp.float32(0),
            goal=lesson.goal,
            task=lesson.task,
            answer=answer,
            privileged=lesson.now if self.reveals else None,
        )
