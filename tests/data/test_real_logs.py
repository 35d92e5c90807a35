"""Counts made independently on the real files, where those are at hand."""

import json

import pytest

from jaxtutor.data.load import read
from jaxtutor.data.source import Source


@pytest.mark.parametrize(
    ("log", "students", "answers", "exercises", "concepts"),
    [
        ("assist2009", 4150, 274_561, 16_891, 110),
        ("assist2017", 1705, 941_502, 3162, 102),
        ("assist2015", 19_840, 683_801, None, 100),
        ("samples/assist2009", 15, 1210, 1113, 74),
        ("samples/algebra2005", 551, 2954, 2384, 98),
        ("samples/ednet", 41, 33_270, 8693, None),
        ("samples/pykt", 19_093, 682_797, None, 100),
        ("samples/table/assist2009.tsv", 623, 58_266, 13_801, 142),
    ],
)
def test_counts(log, students, answers, exercises, concepts, shared_data):
    data = read(shared_data / log if "/" in log else log, Source(data_dir=str(shared_data)))
    assert (data.num_students, len(data.correct)) == (students, answers)
    assert (len(data.exercise_ids) if data.has_exercises else None) == exercises
    assert concepts in (None, data.num_concepts)
    if log == "assist2009":
        assert sum(data.notes.values()) == 325_589 - answers
    if log == "samples/ednet":
        assert data.correct.sum() == 22_854


def test_eedi_concepts_are_the_third_level(shared_data):
    data = read(shared_data / "samples/nips34")
    assert data.num_concepts == 57 and {len(path) for path in data.concept_paths} == {3}


def test_junyi_expert_graph_stays_whole(shared_data, write, load):
    folder = shared_data / "samples/junyi2015"
    name = {i: n for n, i in json.loads((folder / "graph_vertex.json").read_text("utf-8")).items()}
    edges = [(name[a], name[b]) for a, b in json.loads((folder / "prerequisite.json").read_text())]
    graph = write("graph.csv", [("prerequisite", "concept"), *edges])
    log = [("user", "exercise", "correct"), *(("s", n, 1) for n in name.values())]
    data = load(log, prerequisites=str(graph))
    assert (data.num_concepts, len(data.prerequisites)) == (835, 978)


def test_junyi_content_table(shared_data, write):
    table = (shared_data / "samples/junyi2020/Info_Content_excerpt.csv").read_text("utf-8")
    ucids = [line.partition(",")[0] for line in table.splitlines()[1:]]
    header = "timestamp_TW,uuid,ucid,upid,problem_number,exercise_problem_repeat_session,is_correct"
    rows = [f"2019-05-26 21:00:00 UTC,s,{ucid},{ucid},1,1,True" for ucid in ucids]
    write("Info_Content.csv", table)
    data = read(write("Log_Problem.csv", "\n".join([header, *rows])))
    assert [len(path) for path in data.concept_paths] == [4] * 7
    assert len(set(data.parents)) == len({line[-44:] for line in table.splitlines()[1:]})
