"""Each publisher's layout, on made-up rows with that layout's quirks."""

import json

import numpy as np
import pytest

from jaxtutor.data.dataset import ALWAYS_TEST
from jaxtutor.data.load import read
from jaxtutor.data.source import Source
from jaxtutor.errors import UserError


@pytest.fixture
def named(tmp_path, assert_same):
    """Reads a set by name, having checked that its folder's path gives the same."""

    def named(name, **options):
        data = read(name, Source(data_dir=str(tmp_path), **options))
        assert_same(read(tmp_path / name, Source(cache=False, **options)), data)
        return data

    return named


@pytest.mark.parametrize(
    "rows",
    [
        "100,s,1,p,0,1,Mean,½,1\n100,s,1,p,0,13,,,1\n100,s,1,p,0,13,,,2\n",
        "100,s,1,p,0,1_13,Mean,½,1\n",
    ],
    ids=["row_per_skill", "collapsed"],
)
def test_assist2009(rows, write, named, answers):
    header = (
        "order_id,user_id,assistment_id,problem_id,correct,skill_id,skill_name,answer_text,"
        "opportunity\n"
    )
    others = "101,s,1,p,0,1,Mean,,2\n99,s,1,q,1,13,,,1\n98,s,1,r,1,,,,1\n"
    write("assist2009/skill_builder_data_corrected.csv", header + rows + others, "latin-1")
    data = named("assist2009")
    expected = [("q", {"13"}, True), ("p", {"1", "13"}, False), ("p", {"1"}, False)]
    assert answers(data) == {"s": expected}
    assert list(data.concept_names) == ["Mean", "13"]


def test_assist2012(write, named, answers):
    write(
        "assist2012/2012-2013-data-with-predictions-4-final.csv",
        '"problem_log_id","skill","problem_id","user_id","assistment_id","start_time","correct",'
        '"actions","skill_id","Average_confidence(BORED)"\n'
        '1,Area,p,s,1,2012-09-28 15:11:27.5,0.75,"--- \n- - start\n  - 1\n",7,0\n'
        "2,Area,q,s,1,2012-09-28 15:11:27,1,,7,0\n3,,r,s,1,2012-09-28 15:12:00,1,,,0\n",
    )
    data = named("assist2012")
    assert answers(data) == {"s": [("q", {"7"}, True), ("p", {"7"}, False)]}
    assert list(data.time) == [1348845087, 1348845087.5] and list(data.concept_names) == ["Area"]


def test_assist2015(write, named, answers):
    write(
        "assist2015/2015_100_skill_builders_main_problems.csv",
        "user_id,log_id,sequence_id,correct\ns,20,5,1.0\ns,3,6,0.4\n",
    )
    assert answers(named("assist2015")) == {"s": [("6", {"6"}, False), ("5", {"5"}, True)]}


def test_assist2017_keeps_retries_and_joins_the_competition_files(write, named, answers):
    header = "ITEST_id,skill,problemId,assistmentId,startTime,timeTaken,correct\n"
    write("assist2017/student_log_1.csv", header + "s,area,p,1,1096470301,2.0,0\n")
    write("assist2017/student_log_2.csv", header + "s,mean,p,1,1096470301,2.0,0\n")
    assert answers(named("assist2017")) == {"s": [("p", {"area"}, False), ("p", {"mean"}, False)]}


@pytest.mark.parametrize(
    ("name", "file", "column"),
    [
        ("algebra2005", "algebra_2005_2006", "KC(Default)"),
        ("bridge2006", "bridge_to_algebra_2006_2007", "KC(SubSkills)"),
    ],
)
def test_kdd_cup(name, file, column, write, named, answers):
    header = (
        "Anon Student Id\tProblem Name\tStep Name\tFirst Transaction Time\tCorrect First Attempt\t"
        f"{column}\n"
    )
    write(
        f"{name}/{file}_train.txt",
        header + "s\tP1\tx_1\t2005-10-05 12:45:31.0\t1\t[Rule: a; {b, c}]~~Add_1\n"
        "s\tP2\tx_1\t2005-10-05 12:45:30.0\t0\tAdd_1\ns\tP2\ty\t\t1\tAdd_1\n",
    )
    write(f"{name}/{file}_master.txt", header + "t\tP1\tx\t2005-10-05 12:45:31.0\t1\tAdd_1\n")
    assert answers(named(name)) == {
        "s": [("P2----x_1", {"Add_1"}, False), ("P1----x_1", {"[Rule: a; {b, c}]", "Add_1"}, True)]
    }


def test_nips34(write, named, answers):
    write(
        "nips34/data/train_data/train_task_3_4.csv",
        "QuestionId,UserId,AnswerId,IsCorrect,CorrectAnswer,AnswerValue\n"
        "1,s,50,1,2,2\n2,s,51,0,2,3\n",
    )
    folder = "nips34/data/metadata"
    write(
        f"{folder}/question_metadata_task_3_4.csv",
        'QuestionId,SubjectId\n1,"[3, 4, 5]"\n2,"[3, 4, 5, 6]"\n',
    )
    write(
        f"{folder}/subject_metadata.csv",
        "SubjectId,Name,ParentId,Level\n3,Top,NULL,0\n4,Mid,3,1\n5,Left,4,2\n6,Right,4,2\n",
        "utf-8-sig",
    )
    with pytest.raises(UserError, match=r"answer_metadata_task_3_4\.csv"):
        named("nips34")
    write(
        f"{folder}/answer_metadata_task_3_4.csv",
        "AnswerId,DateAnswered\n51,2019-10-30 14:34:00.000\n50.0,2019-10-30 14:35:00.000\n",
    )
    data = named("nips34")
    assert answers(data) == {"s": [("2", {"5", "6"}, False), ("1", {"5"}, True)]}
    assert list(data.concept_names) == ["Left", "Right"]
    assert list(data.concept_paths) == [("Top", "Mid")] * 2


def test_junyi2015(write, named, answers):
    write(
        "junyi2015/junyi_ProblemLog_original.csv",
        "user_id,exercise,topic_mode,time_done,correct,earned_proficiency\n"
        "1,a_b,true,1385886485886061,true,null\n1,a b,true,1385886485886060,false,null\n"
        "2,c,true,1385886485886060,true,null\n",
    )
    write(
        "junyi2015/junyi_Exercise_table.csv",
        "name,prerequisites,pretty_display_name,topic,area\n"
        'a_b,,加法,sums,maths\na b,"a_b,c",減法,sums,maths\nc,"a b,c",乘法,,\n',
    )
    write(
        "junyi2015/relationship_annotation_training.csv",
        "Exercise_A,Exercise_B,Similarity_avg\nc,a_b,7\nc,unseen,2\n",
    )
    data = named("junyi2015")
    assert answers(data)["1"] == [("a b", {"a b"}, False), ("a_b", {"a_b"}, True)]
    assert list(data.concept_names) == ["乘法", "減法", "加法"]
    assert data.parents[0] != data.parents[1] == data.parents[2]
    assert data.concept_ids[data.prerequisites].tolist() == [["a_b", "a b"], ["c", "a b"]]
    assert data.similar.tolist() == [[0, 2]] and data.similarity.tolist() == [0.75]
    assert data.time[0] == 1385886485.88606


def test_junyi2020_orders_problems_within_a_rounded_time(write, named, answers):
    at = "2019-05-26 21:00:00 UTC"
    write(
        "junyi2020/Log_Problem.csv",
        "timestamp_TW,uuid,ucid,upid,problem_number,exercise_problem_repeat_session,is_correct\n"
        f"{at},+s=,A/=,p3,1,2,True\n{at},+s=,B/=,p4,1,1,True\n{at},+s=,A/=,p2,10,1,True\n"
        f"{at},+s=,A/=,p1,9,1,False\n2019-05-26 20:45:00 UTC,+s=,B/=,p0,5,1,True\n",
    )
    write(
        "junyi2020/Info_Content.csv",
        "ucid,content_pretty_name,level1_id,level2_id,level3_id,level4_id\n"
        "A/=,甲,1,2,3,4\nB/=,乙,1,2,3,5\n",
    )
    data = named("junyi2020")
    assert [exercise for exercise, _, _ in answers(data)["+s="]] == ["p0", "p1", "p2", "p3", "p4"]
    assert list(data.concept_names) == ["甲", "乙"] and list(data.parents) == [0, 1]


def test_ednet(write, named, answers):
    header = "timestamp,solving_id,question_id,user_answer,elapsed_time"
    write(
        "ednet/contents/questions.csv",
        "question_id,correct_answer,tags\nq1,b,1;2;2\nq2,a,3\nq3,a,-1\n",
    )
    write("ednet/KT1/u1.csv", f"{header}\n1565096190869,2,q1,b,9\n1565096190868,1,q2,c,9")
    write("ednet/KT1/u2.csv", f"{header}\n")
    write("ednet/KT1/u7.csv", f"{header}\r\n1565096190868,1,q1,,9\r\n1565096190868,1,q3,a,9\r\n")
    write("ednet/KT1/u10.csv", f"{header}\n1565096190868,1,q2,a,9\n".replace(",", ";"))
    data = named("ednet")
    assert answers(data) == {
        "u1": [("q2", {"3"}, False), ("q1", {"1", "2"}, True)],
        "u10": [("q2", {"3"}, True)],
    }
    assert data.notes == {"rows dropped: no answer": 1, "rows dropped: no concept": 1}
    write("ednet/KT1/u3.csv", f"{header}\n1565096190868,1,q1,b,9\nnoon,1,q1,b,9\n")
    with pytest.raises(UserError, match=r"u3.csv, row 3: 'noon'"):
        named("ednet")


def test_a_sample_of_ednet_opens_only_its_files(write, named):
    write("ednet/contents/questions.csv", "question_id,correct_answer,tags\nq1,b,1\n")
    text = "timestamp,solving_id,question_id,user_answer,elapsed_time\n1,1,q1,b,9\n"
    paths = [write(f"ednet/KT1/u{student}.csv", text) for student in range(12)]
    chosen = named("ednet", sample_students=3).student_ids
    for path in paths:
        if path.stem not in chosen:
            path.write_text("unreadable")
    assert len(chosen) == 3 and list(named("ednet", sample_students=3).student_ids) == list(chosen)


def test_xes3g5m_joins_pieces_and_finds_the_hierarchy(write, named, answers):
    columns = "fold,uid,questions,concepts,responses,timestamps"
    write(
        "xes3g5m/XES3G5M/kc_level/train_valid_sequences.csv",
        f"{columns},selectmasks,is_repeat\n"
        '0,9,"0,0,1","0,0,0","1,1,0","1000,2000,3000","1,1,1","0,0,0"\n'
        '0,9,"1,-1,-1","1,-1,-1","0,-1,-1","3000,-1,-1","1,-1,-1","1,-1,-1"\n'
        + "".join(f"{fold},{fold},0,0,1,1000,1,0\n" for fold in range(1, 5)),
    )
    write("xes3g5m/XES3G5M/kc_level/test.csv", f"{columns},is_repeat\n-1,7,2,2,1,5000,0\n")
    names = {"0": "加", "1": "加 ", "2": "减", "3": "计算"}
    routes = [["根----计算----加"], ["根----应用----加", "根----应用----加 "], ["根----计算----减"]]
    questions = {
        q: {"content": f"题{q}", "kc_routes": r} for q, r in enumerate(routes + routes[:1])
    }
    write("xes3g5m/XES3G5M/metadata/kc_routes_map.json", json.dumps(names))
    write("xes3g5m/XES3G5M/metadata/questions.json", json.dumps(questions))
    data = named("xes3g5m")
    assert answers(data)["9"] == [("0", {"0"}, True), ("0", {"0"}, True), ("1", {"0", "1"}, False)]
    assert list(data.time[-3:]) == [1, 2, 3]
    assert list(data.concept_paths) == [("根", "计算"), ("根", "应用"), ("根", "计算")]
    assert list(data.exercise_names) == ["题0", "题1", "题2"]
    assert list(data.folds) == [1, 2, 3, 4, ALWAYS_TEST, 0] and not data.synthetic


def test_pykt_question_level_with_original_ids(write, tmp_path, answers):
    write(
        "train_valid_quelevel.csv",
        'fold,uid,questions,concepts,responses\n0,0,"0,1","0_1,1","1,0"\n',
    )
    write("test_quelevel.csv", "fold,uid,questions,concepts,responses\n-1,1,1,1,1\n")
    ids = {"uid": {"ann": 0, "bo": 1}, "questions": {"p": 0, "q": 1}, "concepts": {"x": 0, "y": 1}}
    write("keyid2idx.json", json.dumps(ids | {"max_concepts": 2}))
    assert answers(read(tmp_path)) == {
        "ann": [("p", {"x", "y"}, True), ("q", {"y"}, False)],
        "bo": [("q", {"y"}, True)],
    }


def test_pykt_sliding_windows_count_each_answer_once(load):
    data = load(
        "fold,uid,concepts,responses,selectmasks\n"
        '-1,1,"0,1,2","1,0,1","1,1,1"\n-1,1,"1,2,3","0,1,0","-1,-1,1"\n'
    )
    assert list(data.concept_set) == [0, 1, 2, 3]


def test_a_student_in_two_folds_is_refused(load):
    with pytest.raises(UserError, match="student '1' is in two folds"):
        load("fold,uid,concepts,responses\n0,1,0,1\n-1,1,0,1\n")


@pytest.mark.parametrize(
    ("text", "student", "exercises"),
    [
        ("2\n5,6,\n1,0,\n", "1", ["5", "6"]),
        ("0,s\r\n5,6\r\n1,0\r\n\r\n", "s", ["5", "6"]),
        ("0,s\n8,9\n5,6\n1,0\n", "s", ["8", "9"]),
        ("2\n[5, 6]\n[8, 9]\n[1, 0]\n", "1", ["8", "9"]),
        ("s,2\n8,9\n5,6\n1,0\nNA\nNA\n", "s", ["8", "9"]),
    ],
)
def test_line_formats(text, student, exercises, load, answers):
    expected = [(exercises[0], {"5"}, True), (exercises[1], {"6"}, False)]
    assert answers(load(text)) == {student: expected}


def test_five_files_are_five_folds(write, named):
    for part in range(1, 6):
        write(f"assist2009/x_test{part}.csv", f"0,u{part}\n1,1\n1,2\n1,1\n")
        write(f"assist2009/x_train{part}.csv", "0,other\n1,1\n1,2\n1,1\n")
    write("assist2009/skill.json", '{"Mean, or average": 1, "Mode": 2}')
    data = named("assist2009")
    assert [list(data.student_ids[s]) for s in data.split(2)] == [
        ["u1", "u4", "u5"],
        ["u3"],
        ["u2"],
    ]
    assert set(data.concept_ids) == {"Mean, or average", "Mode"} and len(data.correct) == 5


def test_a_training_file_and_a_test_file(write, tmp_path):
    write("x_train.csv", "2\n5,6\n1,0\n" * 10)
    write("x_test.csv", "2\n5,7\n1,0\n" * 3)
    data = read(tmp_path)
    assert np.bincount(data.folds + 1).tolist() == [3, 2, 2, 2, 2, 2] and data.num_concepts == 3
