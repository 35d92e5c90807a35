import dataclasses

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from jaxtutor import sequences
from jaxtutor.data.dataset import Dataset
from jaxtutor.episodes import Logged

lengths = st.lists(st.integers(1, 450), min_size=1, max_size=12)


def dataset(lengths):
    total = sum(lengths)
    return Dataset(
        "toy",
        np.cumsum([0, *lengths]),
        exercise=np.arange(total),
        concept_set=np.arange(total) % 3,
        correct=np.arange(total) % 2 == 0,
        concept_sets=np.array([[0, -1], [1, -1], [0, 2]]),
        student_ids=np.arange(len(lengths)).astype(str),
        exercise_ids=np.arange(total).astype(str),
        concept_ids=np.array(list("abc")),
    )


@given(lengths)
def test_packing_keeps_every_answer_once_and_in_order(lengths):
    data = dataset(lengths)
    positions = sequences.packed_positions(data, np.arange(len(lengths)), max_rows=4)
    rows = sequences.gather(data, positions)
    np.testing.assert_array_equal(np.sort(positions[rows.mask]), np.arange(sum(lengths)))
    assert (np.diff(positions)[(rows.mask & ~rows.first)[:, 1:]] == 1).all()
    assert rows.first.sum() == len(lengths)


@given(lengths, st.integers(2, 60), st.integers(1, 40))
def test_windows_are_full_and_leave_out_no_student_who_has_one(lengths, horizon, limit):
    data, students = dataset(lengths), np.arange(len(lengths))
    each = sequences.windows_each(data, students, horizon, limit)
    found = sequences.windows(data, students, horizon, each)
    expected = [
        [data.offsets[s] + w * horizon + t for t in range(horizon)]
        for s in students
        for w in range(min(lengths[s] // horizon, each))
    ]
    assert found.positions.tolist() == expected
    assert len(expected) <= limit or each == 1
    more = len(sequences.windows(data, students, horizon, each + 1).rank)
    assert more > limit or more == len(expected)


def test_the_logged_action_is_a_fair_draw_and_the_tracer_still_sees_the_set():
    data = dataclasses.replace(dataset([1000]), concept_set=np.full(1000, 2))
    actions = sequences.logged_actions(data, seed=0)
    assert set(actions) == {0, 2} and 450 < np.sum(actions == 0) < 550
    logged = Logged.of(data, sequences.windows(data, np.array([0]), 10), actions)
    np.testing.assert_array_equal(logged.answers.concepts[..., 0], logged.action)
    assert (np.sort(logged.answers.concepts) == [0, 2]).all()
    np.testing.assert_array_equal(logged.latest.ravel(), [-1, *actions[:-1]])


def test_transitions_do_not_cross_students():
    counts = sequences.transition_counts(dataset([3, 2]), np.arange(2), np.array([0, 1, 1, 2, 0]))
    assert counts.tolist() == [[0, 1, 0], [0, 1, 0], [1, 0, 0], [1, 0, 1]]
