"""Dropping, sorting, merging and sampling."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jaxtutor.data.load import read
from jaxtutor.data.source import Source
from jaxtutor.errors import UserError

TAGS = {"a": ["x"], "b": ["x", "y"], "c": ["y", "z", "w"]}
ANSWER = st.tuples(st.sampled_from("rst"), st.sampled_from("abc"), st.booleans(), st.integers(0, 4))


@settings(max_examples=120, deadline=None, derandomize=True, database=None)
@given(log=st.lists(ANSWER, min_size=1, max_size=25), timed=st.booleans())
def test_expanded_rows_give_back_the_answers_they_came_from(log, timed, answers):
    rows = [(s, e, concept, ok, t) for s, e, ok, t in log for concept in TAGS[e]]
    frame = pd.DataFrame(rows, columns=["user", "item", "skill", "correct", "timestamp"])
    expected = {}
    for student, exercise, ok, _ in sorted(log, key=lambda answer: answer[3] * timed):
        expected.setdefault(student, []).append((exercise, set(TAGS[exercise]), ok))
    data = read(frame if timed else frame.drop(columns="timestamp"))
    assert answers(data) == expected
    assert sum(data.notes.values()) == len(rows) - len(log)


def test_a_large_shuffled_log_sorts_as_pandas_does():
    rng, size = np.random.default_rng(1), 300_000
    frame = pd.DataFrame(
        {
            "user": rng.zipf(1.3, size) % 5000,
            "item": rng.integers(900, size=size),
            "correct": rng.integers(2, size=size),
            "timestamp": rng.integers(300, size=size),
        }
    )
    data, expected = read(frame), frame.sort_values(["user", "timestamp"], kind="stable")
    np.testing.assert_array_equal(data.exercise_ids.astype(int)[data.exercise], expected["item"])
    np.testing.assert_array_equal(data.correct, expected.correct)
    np.testing.assert_array_equal(data.lengths, expected.groupby("user").size())


def test_rows_grouped_by_concept_merge_on_their_time(load, answers):
    log = "user,item,skill,correct,ts\ns,a,x,1,1\ns,b,x,0,1\ns,a,x,1,2\ns,a,y,1,1\ns,a,y,1,2\n"
    both = ("a", {"x", "y"}, True)
    assert answers(load(log)) == {"s": [both, ("b", {"x"}, False), both]}
    assert len(load(log, merge_rows="never").correct) == 5


def test_an_id_for_each_row_does_not_stop_merging(load):
    assert len(load("log_id,user,item,skill,correct\n1,s,a,x,1\n2,s,a,y,1\n").correct) == 1


def test_a_shared_answer_id_does_not_merge_a_later_retry(load, answers):
    log = "event_id,user,item,skill,correct,ts\n" + "".join(
        f"1,s,a,{skill},0,{time}\n" for time in (1, 9) for skill in "xyx"
    )
    assert answers(load(log)) == {"s": [("a", {"x", "y"}, False)] * 2}


def test_a_list_in_another_order_is_still_a_retry(load):
    assert len(load("user,item,skill,correct\ns,a,x;y,0\ns,a,y;x,0\n").correct) == 2


def test_a_rare_retagged_retry_is_not_an_expansion(load):
    rows = "".join(f"s{i},a,{'xy'[i % 2]},1\n" for i in range(300))
    log = f"user,item,skill,correct\n{rows}t,a,x,0\nt,a,y,0\n"
    assert len(load(log).correct) == 302
    assert len(load(log, merge_rows="always").correct) == 301


@pytest.mark.parametrize(("flip", "expected"), [(0, 30), (1, 60)])
def test_without_exercises_ties_merge_only_if_their_results_agree(flip, expected, load):
    rows = "".join(f"s,x,{t % 2},{t}\ns,y,{(t + flip * (t > 9)) % 2},{t}\n" for t in range(30))
    assert len(load("user,skill,correct,ts\n" + rows).correct) == expected


def test_every_row_is_accounted_for(load):
    data = load(
        "user,item,skill,score,ts\n"
        "s,a,x,1,1\ns,a,y,1,1\ns,b,x,0.5,2\n,b,x,1,3\ns,b,x,,4\ns,,x,1,5\ns,b,,1,6\ns,b,x,1,\n,,,,\n"
    )
    reasons = ("empty", "no student", "no answer", "no exercise", "no concept", "no time")
    assert data.notes == {f"rows dropped: {reason}": 1 for reason in reasons} | {
        "rows merged: another row of the same answer": 1,
        "rows with partial credit, counted as wrong": 1,
    }
    assert list(data.correct) == [True, False]


def test_full_credit(load):
    log = "user,item,score\ns,a,10\ns,b,9.5\ns,c,0\n"
    assert list(load(log, full_credit=10).correct) == [True, False, False]


def test_ids_come_back_as_written(load):
    ids = ["007", "7", "7.0", "1e5", "NA", "null", "1_13", "=1+1", "é", "9" * 30, "<b>", "a b"]
    data = load([["user", "item", "skill", "correct"], *([i, i, i, 1] for i in ids)])
    assert set(data.student_ids) == set(data.exercise_ids) == set(data.concept_ids) == set(ids)


@pytest.mark.parametrize(
    ("cells", "concepts"),
    [
        (["1_13", "1", "13"], {"1", "13"}),
        (["1_1", "1_2", "2_1"], {"1_1", "1_2", "2_1"}),
        (["add_one", "add", "one"], {"add_one", "add", "one"}),
        (["Ratios, rates", "Area"], {"Ratios, rates", "Area"}),
        (["add, sub", "add", "sub"], {"add", "sub"}),
        (["a; b~~c", "c"], {"a; b", "c"}),
        (["[3, 71]", "[4 5]", "[]"], {"3", "71", "4", "5"}),
        (["[Rule: a+b]", "c"], {"[Rule: a+b]", "c"}),
        (["1", "NA"], {"1"}),
        (["Plot (x,y)", "Up to 1,000", "Graph |x|"], {"Plot (x,y)", "Up to 1,000", "Graph |x|"}),
        (["Plot (x,y),Area", "Area"], {"Plot (x,y)", "Area"}),
        (["(1, 2)", "(3,)"], {"1", "2", "3"}),
    ],
)
def test_lists_in_a_cell(cells, concepts, load):
    data = load([["user", "skill", "correct"], *(["s", cell, 1] for cell in cells)])
    assert set(data.concept_ids) == concepts


def test_an_unclear_list_asks(load):
    log = 'user,skill,correct\ns,"Ratios, rates",1\ns,Ratios,1\n'
    with pytest.raises(UserError, match="--concept_separator"):
        load(log)
    assert set(load(log, concept_separator=",").concept_ids) == {"Ratios", "rates"}


def test_exercise_or_concept_may_be_absent(load, answers):
    assert answers(load("user,item,correct\ns,a,1\n")) == {"s": [("a", {"a"}, True)]}
    data = load("user,skill,correct\ns,x;y,1\n")
    assert answers(data) == {"s": [("x+y", {"x", "y"}, True)]} and not data.has_exercises


def test_columns_override_the_usual_names(load, answers):
    log = "user,who,what,ok,time\nu,s,b,1,2\nu,s,a,0,1\n"
    data = load(log, columns="student=WHO, exercise=what,correct=ok,time=")
    assert answers(data) == {"s": [("b", {"b"}, True), ("a", {"a"}, False)]}


def test_a_duration_is_not_taken_for_a_clock(load):
    def log(times):
        return [["user", "item", "correct", "Time"], *(["s", t, 1, t] for t in times)]

    with pytest.raises(UserError, match="time taken"):
        load(log([12, 3, 40, 7, 9, 5]))
    assert list(load(log([3, 1, 4, 2, 6, 5])).time) == [1, 2, 3, 4, 5, 6]
    assert list(load(log([12, 3, 40]), columns="time=Time").time) == [3, 12, 40]


def test_a_sample_is_seeded_nested_and_whole(answers):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers([900, 5, 2], size=(280_000, 3)))
    frame.columns = ["user", "item", "correct"]

    def sample(log, size, seed=0):
        return read(log, Source(sample_students=size, sample_seed=seed))

    small = sample(frame, 10)
    assert small.num_students == 10
    assert answers(small) == answers(read(frame[frame.user.astype(str).isin(small.student_ids)]))
    assert sum(small.notes.values()) + len(small.correct) == len(frame)
    assert set(small.student_ids) < set(sample(frame[::-1], 20).student_ids)
    assert set(small.student_ids) != set(sample(frame, 10, seed=1).student_ids)
