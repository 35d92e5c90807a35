from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from flax import struct

from jaxtutor import episodes
from jaxtutor.base import Interactions
from jaxtutor.checkpoint import Store
from jaxtutor.policies.baselines import EpsilonGreedy
from jaxtutor.report import page
from jaxtutor.simulator.never_learn import Frozen, NeverLearn
from jaxtutor.simulator.world_model import WorldModel
from jaxtutor.studies.screen.audit import audit
from jaxtutor.tracers.ensemble import Ensemble

STUDENTS, HORIZON, CONCEPTS = 100, 8, 3
FIRST = np.array([[0.38, 0.45, 0.56], [0.42, 0.55, 0.64]], np.float32)  # [members, C]
RIGHT, WRONG = np.float32([[0.02, -0.005, 0.01], [-0.01, -0.01, 0.01]])  # each concept's move
DRIFT = 0.002  # of the other concepts


class Counter(struct.PyTreeNode):
    """A tracer whose beliefs move by known amounts."""

    def start(self, params, curriculum):
        return params

    def observe(self, params, curriculum, state, answer):
        taught = jnp.arange(CONCEPTS) == answer.concepts[0]
        return state + jnp.where(taught, jnp.where(answer.correct, RIGHT, WRONG), DRIFT)

    def mastery(self, params, curriculum, state):
        return state

    def features(self, params, curriculum, state):
        return state


def setting(store, first=FIRST, chance=0.6):
    """Each student has two windows that are alike, so only clustered intervals are right."""
    rng, shape = np.random.default_rng(0), (STUDENTS, HORIZON)
    drawn = rng.integers(CONCEPTS, size=shape, dtype=np.int32), rng.random(shape) < chance
    action, correct = (x.repeat(2, 0) for x in drawn)
    student, answers = np.arange(STUDENTS).repeat(2), Interactions.single(action, correct)
    test = episodes.Logged(student, 0 * student, action, jax.device_get(answers))
    model = WorldModel(Ensemble(Counter(), first, None), np.eye(CONCEPTS, dtype=bool))
    return SimpleNamespace(
        model=model,
        test=test,
        starts=episodes.start_states(model, test),
        stage="counter",
        store=store,
    )


@pytest.fixture(scope="module")
def audited(tmp_path_factory):
    made = setting(Store(tmp_path_factory.mktemp("audit")))
    return made, audit(made).set_index("measure")


def test_the_measures_on_logs_equal_a_count_by_hand(audited):
    made, table = audited
    published = vars(made) | {
        "model": made.model.replace(greedy_uncertainty=True),
        "stage": "other",
    }
    pd.testing.assert_frame_equal(audit(SimpleNamespace(**published)).set_index("measure"), table)
    action, right = made.test.action, made.test.answers.correct
    move = np.where(right, RIGHT[action], WRONG[action])
    changes = np.where(np.eye(CONCEPTS)[action], move[..., None], DRIFT)
    before = FIRST.mean(0) + changes.cumsum(1) - changes
    chance = np.take_along_axis(before, action[..., None], 2)[..., 0]
    columns = FIRST.std(0)[action], (right - chance) ** 2, chance * (1 - chance)
    r = np.corrcoef([x.ravel() for x in columns])
    wrong_way = action == np.where(right, 1, 2)
    expected = {
        "wrong_direction": wrong_way.mean(),
        "wrong_direction_after_right": wrong_way[right].mean(),
        "wrong_direction_after_wrong": wrong_way[~right].mean(),
        "jumpiness": DRIFT,
        "taught_concept_change": np.abs(move).mean(),
        "disagreement_error_correlation": r[0, 1],
        "disagreement_error_partial_correlation": (r[0, 1] - r[0, 2] * r[1, 2])
        / np.sqrt((1 - r[0, 2] ** 2) * (1 - r[1, 2] ** 2)),
    }
    assert dict(table.value[list(expected)]) == pytest.approx(expected, rel=1e-3)
    half = 1.9842 * wrong_way[::2].mean(1).std(ddof=1) / STUDENTS**0.5  # Student's t, 99 df
    bounds = table.loc["wrong_direction", ["low", "high"]]
    assert list(bounds - wrong_way.mean()) == pytest.approx([-half, half], rel=1e-3)


def test_the_gains_match_their_exact_expectations(audited):
    def uniform_gain(learning):
        chance = belief = FIRST.mean(0)
        for _ in range(HORIZON):
            belief = belief + (chance * RIGHT + (1 - chance) * WRONG + 2 * DRIFT) / CONCEPTS
            chance = belief if learning else chance
        return np.mean(belief - FIRST.mean(0))

    model, starts = audited[0].model, audited[0].starts

    def gains(epsilon):
        worlds = (NeverLearn(model), Frozen.of(starts)), (model, starts)
        made = (
            episodes.simulate(jax.random.key(0), world, EpsilonGreedy(epsilon), states, HORIZON)
            for world, states in worlds
        )
        return [episode.extras["gain"].sum(1).mean() for episode in made]

    false, simulated = gains(1.0)
    assert [false, simulated] == pytest.approx([uniform_gain(False), uniform_gain(True)], abs=0.002)
    # Believed chances only rise with the drift, so the model's own students do better.
    assert simulated > false
    greedy = HORIZON * (0.01 + 2 * DRIFT) / CONCEPTS  # the easiest concept rises after any answer
    assert gains(0.0) == pytest.approx([greedy] * 2, rel=1e-3)


def test_a_saved_audit_needs_no_model_and_renders(audited):
    made, table = audited
    again = audit(SimpleNamespace(store=made.store, stage=made.stage))
    pd.testing.assert_frame_equal(again.set_index("measure"), table)
    html = page.render(
        "audit.html", {}, tables={"audit": again.assign(dataset="<toy>")}, gains=again
    )
    assert "<td>jumpiness</td>" in html and "0.0020" in html and "&lt;toy&gt;" in html


def test_what_cannot_be_measured_is_left_empty():
    table = audit(setting(Store(None), FIRST[[0, 0]], chance=1.0))
    assert list(table.measure[table.value.isna()]) == [
        "wrong_direction_after_wrong",
        "disagreement_error_correlation",
        "disagreement_error_partial_correlation",
    ]
