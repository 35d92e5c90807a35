import dataclasses
import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jaxtutor.data import graphs
from jaxtutor.data.load import read


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    rows = [
        (student, list(rng.choice(12, rng.integers(1, 3), replace=False)), rng.integers(2))
        for student in range(30)
        for _ in range(rng.integers(1, 25))
    ]
    return read(pd.DataFrame(rows, columns=["user", "skill", "correct"]))


def sequences(data, students):
    for student in students:
        sets = data.concept_set[data.offsets[student] : data.offsets[student + 1]]
        yield [row[row >= 0] for row in data.concept_sets[sets]]


def count_moves(logs):
    counts = np.zeros((12, 12))
    for log in logs:
        for before, after in itertools.pairwise(log):
            counts[np.ix_(before, after)] += 1
    return counts * (1 - np.eye(12))


def greedy_acyclic(edges):
    def reaches(start, end):
        return start == end or any(reaches(b, end) for a, b in set(kept) if a == start)

    kept = []
    for start, end in edges:
        if not reaches(end, start):
            kept.append((start, end))
    return kept


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(st.lists(st.tuples(st.integers(0, 10), st.integers(0, 10)), max_size=30))
def test_acyclic_matches_a_plain_search(edges):
    kept = graphs.acyclic(np.array(edges, int).reshape(-1, 2))
    assert list(itertools.compress(edges, kept)) == greedy_acyclic(edges)


def test_transitions_match_a_plain_count(data):
    students = data.split().train
    counts = count_moves(log for log in sequences(data, students) if len(set(np.hstack(log))) >= 10)
    shares = counts / counts.sum(axis=1, keepdims=True)
    heavy = sorted(map(tuple, np.argwhere(shares > 0.06)), key=lambda edge: -shares[edge])
    edges, weights = graphs.transition_graph(data, students)
    assert list(map(tuple, edges)) == greedy_acyclic(heavy) and len(edges) > 11
    np.testing.assert_allclose(weights, shares[tuple(edges.T)])


def test_similarity_matches_a_plain_count(data):
    logs = list(sequences(data, data.split().train))
    near = count_moves(logs) + count_moves(logs).T
    for concepts in itertools.chain(*logs):
        for pair in itertools.permutations(concepts, 2):
            near[pair] += 1
    expected = near / np.sqrt(np.outer(near.sum(0), near.sum(0)))
    edges, weights = graphs.similarity_graph(data, data.split().train)
    np.testing.assert_allclose(weights, expected[tuple(edges.T)])
    np.testing.assert_allclose(weights.reshape(12, 4), -np.sort(-expected)[:, :4])


def test_held_out_students_move_nothing(data):
    train, _, test = data.split()
    sets, correct = data.concept_set.copy(), data.correct.copy()
    sets[data.answers_of(test)] = 0
    correct[data.answers_of(test)] ^= True
    changed = dataclasses.replace(data, concept_set=sets, correct=correct)
    for build in (graphs.transition_graph, graphs.similarity_graph, graphs.neighbourhoods):
        np.testing.assert_equal(build(changed, train), build(data, train))


def test_neighbourhoods_come_from_the_hierarchy_where_there_is_one(data):
    derived, flag = graphs.neighbourhoods(data, data.split().train)
    assert flag and derived.diagonal().all() and set(derived.sum(axis=1)) == {5}
    given, flag = graphs.neighbourhoods(dataclasses.replace(data, parents=np.arange(12) // 3), [])
    assert not flag and (given == np.kron(np.eye(4), np.ones((3, 3)))).all()


def test_a_log_with_no_moves_has_no_edges(load):
    data, everyone = load("user,skill,correct\na,x,1\nb,y,0\n"), np.arange(2)
    assert graphs.transition_graph(data, everyone)[0].shape == (0, 2)
    assert (graphs.neighbourhoods(data, everyone)[0] == np.eye(2)).all()
