"""Which column is taken for which role, and when the user is asked."""

import pytest

from jaxtutor.data.checks import suspicious
from jaxtutor.errors import UserError

HEAD = "user,item,correct"


@pytest.mark.parametrize(
    ("log", "role", "header"),
    [
        ("student,user_id,item,correct\nAnn,1,a,1\n", "student", "user_id"),
        ("student_name,uid,item,correct\nAnn,1,a,1\n", "student", "uid"),
        ("user,Question (type),item_id,correct\ns,mc,a,1\n", "exercise", "item_id"),
        ("user,question,task_id,correct\ns,a,1,1\n", "exercise", "question"),
        (f"{HEAD},is_correct\ns,a,1,0\n", "correct", "is_correct"),
        (f"{HEAD},created_at,answer_date\ns,a,1,2020-01-01,2024-02-01\n", "time", "answer_date"),
        (f"{HEAD},date,time\ns,a,1,2024-02-01,1706781700\n", "time", "time"),
        (f"{HEAD},date,time\ns,a,1,2024-02-01,3 PM\n", "time", "date + time"),
        (f"{HEAD},birth_date,response_time\ns,a,1,2010-02-01,12\n", "time", None),
    ],
)
def test_the_column_that_is_taken(log, role, header, load):
    assert load(log).columns.get(role) == header


@pytest.mark.parametrize(
    ("log", "question", "columns", "expected"),
    [
        (
            "user,item,response,grade\ns,a,yes,0\n",
            "beside 'grade', 'response'",
            "correct=grade",
            [("a", {"a"}, False)],
        ),
        (
            "user,item,score,max_score,ok\ns,a,1,2,0\n",
            "beside 'max_score', 'score'",
            "correct=ok",
            [("a", {"a"}, False)],
        ),
        (
            f"{HEAD},skill,skill_2\ns,a,1,x,y\ns,b,1,x,\n",
            "concept=skill.skill_2",
            "concept=skill+skill_2",
            [("a", {"x", "y"}, True), ("b", {"x"}, True)],
        ),
        (
            f"{HEAD},KC (Default),KC (Unique)\ns,a,1,x,y\n",
            "2 columns are named alike",
            "concept=KC (Default)",
            [("a", {"x"}, True)],
        ),
        (
            f"{HEAD},skill_id,skill_name\ns,a,1,,x\n",
            "'skill_id' starts empty",
            "concept=skill_name",
            [("a", {"x"}, True)],
        ),
        (
            f"{HEAD},quiz,order\ns,a,1,A,1\ns,b,1,A,2\ns,a,0,B,1\ns,c,0,C,1\n",
            "student 's' has different answers at order 1",
            "order=",
            [("a", {"a"}, True), ("b", {"b"}, True), ("a", {"a"}, False), ("c", {"c"}, False)],
        ),
        (
            f"{HEAD},date,time\ns,a,1,2024-02-01,00:45\ns,b,1,2024-02-01,00:12\n",
            "'00:45' under 'time' may be the time taken",
            "time=date+time",
            [("b", {"b"}, True), ("a", {"a"}, True)],
        ),
        (
            f"{HEAD},assigned_on,done_on\ns,a,1,2024-01-01,2024-03-01\ns,b,1,2024-01-02,2024-02-01\n",
            "assigned_on or done_on",
            "time=done_on",
            [("b", {"b"}, True), ("a", {"a"}, True)],
        ),
    ],
)
def test_a_doubtful_column_is_asked_about(log, question, columns, expected, load, answers):
    with pytest.raises(UserError, match=f"log.csv.*{question}"):
        load(log)
    assert answers(load(log, columns=columns)) == {"s": expected}


def test_several_columns_make_one_id(load):
    log = "user,quiz,question_no,correct\ns,A,1,1\ns,B,1,1\n"
    assert list(load(log, columns="exercise=quiz+question_no").exercise_ids) == ["A----1", "B----1"]


def test_ids_that_a_spreadsheet_rounded_are_flagged(load):
    findings = suspicious(load(f"{HEAD}\n1.23457E+11,a,1\n"))
    assert [finding.count for finding in findings if finding.check == "rounded_ids"] == [1]
