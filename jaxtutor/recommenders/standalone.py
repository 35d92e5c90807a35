"""A fitted recommender as an ordinary policy: for any simulator, along a log, and at any length."""

import jax
import jax.numpy as jnp
from flax import struct

from jaxtutor.base import Array, Decision, Interactions, Observation, Policy, PyTree, select
from jaxtutor.recommenders.base import OBSERVER, Context, Recommender
from jaxtutor.recommenders.controls import with_privileges
from jaxtutor.simulator.classroom import Classroom, Lesson, Task


class Progress(struct.PyTreeNode):
    history: Interactions  # [T] the latest answers
    lesson: Lesson
    seen: Observation  # as the method's own tracer shows it
    carry: PyTree  # the method's
    step: Array


def own_room(method: Recommender, context: Context) -> tuple[Context, Classroom]:
    """A classroom in which the method's own tracer is the student too, privileged or not."""
    observer = context.models[OBSERVER]
    return with_privileges(method, context, Classroom(observer, observer, context.rules))


class Standalone(struct.PyTreeNode):
    """Implements `base.Policy`. `start` needs the history, `[context.history]`, padded in front.

    The method starts afresh after each `context.length` answers. Only its concepts count, since a
    simulator of concepts cannot set an exercise.
    """

    method: Recommender
    params: PyTree
    context: Context
    task: Task

    def start(self, key: Array, history: Interactions, observation: Observation) -> Progress:
        belief = self.context.models[OBSERVER].after(history)
        return self._plan(key, history, belief, jnp.int32(0))

    def step(
        self, key: Array, carry: Progress, observation: Observation
    ) -> tuple[Progress, Decision]:
        (policy, room), keys = self._tutor(), jax.random.split(key, 3)
        answer = observation.answer or self._some_answer(keys[0], observation)
        lesson, result = room.record(carry.lesson, observation.action, answer)
        history = jax.tree.map(
            lambda old, new: jnp.append(old[1:], new[None], 0), carry.history, answer
        )
        history = history.replace(first=history.mask & (history.mask.cumsum() == 1))
        later = carry.replace(history=history, lesson=lesson, seen=result.observation)
        now = jax.lax.cond(
            (carry.step > 0) & (carry.step % self.context.length == 0),
            lambda: self._plan(keys[1], history, lesson.belief, carry.step),
            lambda: select(carry.step > 0, later, carry),
        )
        own, decision = policy.step(keys[2], now.carry, now.seen)
        decision = decision.replace(exercise=None, memory=1.0 * (now.step % self.context.length))
        return now.replace(carry=own, step=now.step + 1), decision

    def _tutor(self) -> tuple[Policy, Classroom]:
        context, room = own_room(self.method, self.context)
        return self.method.policy(self.params, context), room

    def _plan(self, key: Array, history: Interactions, belief: PyTree, step: Array) -> Progress:
        policy, room = self._tutor()
        lesson, seen = room.begin(belief, belief, self.task)
        return Progress(history, lesson, seen, policy.start(key, history, seen), step)

    def _some_answer(self, key: Array, observation: Observation) -> Interactions:
        curriculum, concept = self.context.curriculum, observation.action.clip(0)
        alone = curriculum.answer(concept, jnp.int32(-1), observation.correct)
        return alone.replace(exercise=curriculum.draw(key, concept))
