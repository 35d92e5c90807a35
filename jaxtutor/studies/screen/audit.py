"""Audits the world model on held-out students: do its beliefs move as learning would?"""

import jax
import numpy as np
import pandas as pd

from jaxtutor.base import Array, Interactions, PyTree
from jaxtutor.checkpoint import Arrays, stage_name
from jaxtutor.kernels.audit import Movement, correlation_influence, movement
from jaxtutor.learning.sweep import student_chunk, sweep
from jaxtutor.simulator.world_model import Belief, WorldModel
from jaxtutor.stats import intervals
from jaxtutor.studies.screen.setting import Setting

MEASURES = (
    "wrong_direction",
    "wrong_direction_after_right",
    "wrong_direction_after_wrong",
    "jumpiness",
    "taught_concept_change",
    "disagreement_error_correlation",
    "disagreement_error_partial_correlation",
)


def audit(setting: Setting) -> pd.DataFrame:
    """Each of `MEASURES`, with a 95% interval clustered by student; NaN where it is undefined."""
    stage = stage_name("audit", setting.stage, MEASURES)
    saved = setting.store.get(stage, lambda: _on_logs(setting))
    rows = [(measure, *saved[measure]) for measure in MEASURES]
    return pd.DataFrame(rows, columns=["measure", "value", "low", "high"])


def _on_logs(setting: Setting) -> Arrays:
    logged = setting.test
    xs = setting.starts, logged.action, logged.answers
    steps = sweep(_follow, xs, setting.model, chunk_size=student_chunk())
    moved, chance, disagreement = jax.tree.map(np.ravel, steps)
    student = np.repeat(logged.student, logged.action.shape[1])
    right = logged.answers.correct.ravel()
    error = (right - chance) ** 2
    # Near a chance of 0.5, members differ more and a calibrated model errs more, whatever it knows.
    partial = correlation_influence(disagreement, error, chance * (1 - chance))

    def mean(values: Array, where: np.ndarray | slice = slice(None)) -> np.ndarray:
        return _mean(np.asarray(values)[where], student[where])

    return {
        "wrong_direction": mean(moved.wrong_direction),
        "wrong_direction_after_right": mean(moved.wrong_direction, right),
        "wrong_direction_after_wrong": mean(moved.wrong_direction, ~right),
        "jumpiness": mean(moved.others, ~np.isnan(moved.others)),
        "taught_concept_change": mean(moved.taught),
        "disagreement_error_correlation": mean(correlation_influence(disagreement, error)),
        "disagreement_error_partial_correlation": mean(partial),
    }


def _mean(values: np.ndarray, student: np.ndarray) -> np.ndarray:
    """The value and its two bounds."""
    if not len(values):
        return np.full(3, np.nan)
    interval = intervals.from_clusters(values, student)
    return np.array([interval.value, *interval.bounds()])


def _follow(
    state: Belief, actions: Array, answers: Interactions, model: WorldModel
) -> tuple[Movement, Array, Array]:
    """At each logged step `[T]`: how beliefs moved, and the chance and disagreement before it."""

    def step(state: Belief, logged: PyTree) -> tuple[Belief, PyTree]:
        action, answer = logged
        after, seen = model.record(state, action, answer)
        p_tm1, p_t = state.observation.mastery, seen.observation.mastery
        moved = movement(p_tm1, action, p_t, answer.concepts, answer.correct)
        return after, (moved, p_tm1[action], state.disagreement[action])

    return jax.lax.scan(step, state, (actions, answers))[1]
