"""One student's list, from any kind of recommender."""

import jax
import jax.numpy as jnp

from jaxtutor.base import Array, Curriculum, Interactions, Metrics, PyTree, take
from jaxtutor.kernels.exercises import sum_over
from jaxtutor.recommenders.base import OBSERVER, Fitted, Ranker
from jaxtutor.recommenders.planner import Planner
from jaxtutor.recommenders.standalone import own_room
from jaxtutor.rollout import unroll
from jaxtutor.simulator.classroom import Task
from jaxtutor.tracers.ensemble import Ensemble


def forecaster(fitted: Fitted) -> Ensemble:
    """The student model that gives the chance of a right answer."""
    method, params, context = fitted
    return (
        method.policy(params, context).ensemble
        if isinstance(method, Planner)
        else context.models[OBSERVER]
    )


def next_exercises(
    state: PyTree,
    history: Interactions,
    solved: Array,
    key: Array,
    fitted: Fitted,
    task: Task,
    *,
    top: int,
) -> Metrics:
    """`exercise` and its `chance`, both `[top]`; -1 ends a short list. The planner adds reasons.

    `state` is the forecaster's after the whole log, from which the planner works. Other methods
    read the `history` `[T]`. An exercise that is `solved` `[E]` gives way to a like one.
    """
    method, params, context = jax.tree.map(jnp.asarray, fitted)
    curriculum, model = context.curriculum, forecaster(Fitted(method, params, context))
    reasons: Metrics = {}
    useful = curriculum.available & (sum_over(task.wanted, curriculum.concepts) > 0)
    if isinstance(method, Planner):
        tutor = method.policy(params, context)
        wanted, prepares = tutor.plan(state, task, top)
        exercises = distinct(wanted, solved, curriculum, useful)
        reasons = tutor.explain(state, task, exercises, prepares)
    else:
        wanted = _wanted(key, Fitted(method, params, context), history, task, useful, top)
        exercises = distinct(wanted, solved, curriculum, useful)
    chance = model.chance(state, take(curriculum.bank, exercises))
    return {"exercise": exercises, "chance": chance, **reasons}


def distinct(wanted: Array, solved: Array, curriculum: Curriculum, spare: Array) -> Array:
    """`wanted` `[N]`, with another exercise for each that is repeated or `solved` `[E]`.

    The stand-in has the same concepts and the nearest difficulty, and is unsolved if any such is.
    Failing that, it is one of `spare` `[E]`, with a concept in common if possible, or -1.
    """
    concepts, difficulty = curriculum.concepts, curriculum.difficulty

    def pick(free: Array, exercise: Array) -> tuple[Array, Array]:
        same = (concepts == concepts[exercise]).all(1)
        related = ((concepts[..., None] == concepts[exercise]) & (concepts[exercise] >= 0)).any(
            (1, 2)
        )
        near = (jnp.arange(len(free)) == exercise) - jnp.abs(difficulty - difficulty[exercise])
        score = jnp.where(
            free & (same | spare), 12 * same + 6 * related - 3 * solved + near, -jnp.inf
        )
        # The last of the best, or -1 if none is left.
        best = jnp.where(
            (score == score.max()) & (score > -jnp.inf), jnp.arange(len(free)), -1
        ).max()
        best = jnp.where(exercise >= 0, best, -1)
        return free & (jnp.arange(len(free)) != best), best

    return jax.lax.scan(pick, curriculum.available, wanted)[1]


def _wanted(
    key: Array, fitted: Fitted, history: Interactions, task: Task, useful: Array, top: int
) -> Array:
    """A ranking of the `useful` `[E]` exercises, or a path through the method's own tracer."""
    method, params, context = fitted
    history = history.replace(concepts=history.concepts[:, : context.curriculum.concepts.shape[1]])
    if isinstance(method, Ranker):
        return method.rank(key, params, context.replace(length=top), history, useful).exercises
    context, room = own_room(method, context.replace(length=max(top, context.length)))
    policy, belief = method.policy(params, context), room.observer.after(history)
    lesson, seen = room.begin(belief, belief, task)
    begun = lesson, policy.start(key, history, seen), seen
    return unroll(key, room, policy, begun, top)[1].extras["exercise"]
