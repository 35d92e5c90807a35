import numpy as np
import pytest

from jaxtutor.data import graphs
from jaxtutor.errors import UserError

LOG = "user,item,skill,correct\ns,q1,add,1\ns,q2,sub,0\ns,q3,mul,1\ns,q4,div,1\n"


@pytest.mark.parametrize(
    "q_matrix",
    [
        "exercise,concept\nq1,x\nq1,y\nq2,y\nq9,z\n",
        "Skills;Question ID\nx|y;q1\ny;Q2\n",
        "q1,x\nq1,y\nq2,y\n",
        "item,x,y,remark\nq1,1,1.0,new\nq2,,TRUE,\nq3,0,0,old\n",
    ],
)
def test_q_matrix_forms(q_matrix, write, load, answers):
    data = load(LOG, q_matrix=str(write("q.csv", q_matrix)))
    assert answers(data) == {"s": [("q1", {"x", "y"}, True), ("q2", {"y"}, False)]}
    assert data.notes == {"rows dropped: no concept": 2}


@pytest.mark.parametrize(
    "graph",
    [
        "prerequisite,concept\nadd,sub\nadd,mul\nsub,div\nmul,div\n",
        "Concept,Prerequisites\nadd,\nsub,add\nmul,Add\ndiv,sub;mul\n",
        "add,sub\nadd,mul\nsub,div\nmul,div\n",
    ],
)
def test_prerequisite_forms(graph, write, load):
    data = load(LOG, prerequisites=str(write("p.csv", graph)))
    edges = [">".join(edge) for edge in data.concept_ids[data.prerequisites]]
    assert edges == ["add>sub", "add>mul", "sub>div", "mul>div"]


@pytest.mark.parametrize(
    "graph", ["concept,similar\nadd,sub\nadd,mul\n", "Similar to\tSkill\nSub;mul\tadd\n"]
)
def test_given_graphs_replace_derived_ones(graph, write, load):
    data = load(LOG, similar=str(write("s.csv", graph)))
    pairs = data.concept_ids[np.argwhere(graphs.matrices(data, np.arange(1))[1])].tolist()
    assert sorted(map("-".join, pairs)) == ["add-mul", "add-sub", "mul-add", "sub-add"]
    assert graphs.derived(data) == ["prerequisite"]


def test_a_cycle_is_broken_and_reported(write, load):
    graph = "from,to\nadd,sub\nsub,mul\nmul,add\ndiv,div\nadd,sub\nadd,pow\n"
    data = load(LOG, prerequisites=str(write("p.csv", graph)))
    assert data.concept_ids[data.prerequisites].tolist() == [["add", "sub"], ["sub", "mul"]]
    assert data.notes == {
        "prerequisites dropped: repeated": 1,
        "prerequisites dropped: a concept has no answers": 1,
        "prerequisites dropped to break a cycle: mul -> add, div -> div": 2,
    }


def test_hierarchy_and_text(write, load):
    tree = write("h.csv", "concept,parent\nadd,sums\nsub,Sums\nmul,products\nsums,maths\nmaths,\n")
    text = write("t.csv", 'id,concept name\nadd,"Adding, by hand"\n')
    data = load(LOG, hierarchy=str(tree), concept_text=str(text))
    assert list(data.concept_ids) == ["add", "div", "mul", "sub"]
    assert list(data.parents) == [0, 1, 2, 0]
    assert data.concept_paths[0] == ("maths", "sums")
    assert list(data.concept_names) == ["Adding, by hand", "div", "mul", "sub"]


@pytest.mark.parametrize(
    ("option", "text", "message"),
    [
        ("hierarchy", "concept,parent\nadd,a\nadd,b\n", "'add' has two parents"),
        ("hierarchy", "concept,parent\n1,a\n", "no row names an id of the log"),
        ("prerequisites", "one,two\nadd,sub\n", "prerequisite and concept were not both found"),
        ("q_matrix", "item,x,y\nq1,1,2\n", "'q1' has '2' under 'y'"),
    ],
)
def test_bad_side_files(option, text, message, write, load):
    with pytest.raises(UserError, match=f"side.csv.*{message}"):
        load(LOG, **{option: str(write("side.csv", text))})


@pytest.mark.parametrize(
    "matrix", ["1,0,0\n0,1,0\n1,1,0\n", "x,y\n1,0\n0,1\n1,1\n", "0,1,0\n1,0,1\n2,1,1\n"]
)
def test_a_q_matrix_without_ids_or_header_is_refused(matrix, write, load):
    with pytest.raises(UserError, match=r"q.csv, row \d: a 0/1 Q-matrix needs"):
        load("user,item,correct\ns,0,1\ns,1,1\ns,2,1\n", q_matrix=str(write("q.csv", matrix)))


def test_a_q_matrix_keeps_numbered_concept_columns(write, load, answers):
    path = write("q.csv", "item,skill,skill_2\na,x,\nb,x,y\n")
    data = load("user,item,correct\ns,a,1\ns,b,1\n", q_matrix=str(path))
    assert answers(data) == {"s": [("a", {"x"}, True), ("b", {"x", "y"}, True)]}


@pytest.mark.parametrize("graph", ["after,before\nb,a\n", "skill_id,prerequisite_skill_id\nb,a\n"])
def test_usual_headers_give_the_direction_of_prerequisites(graph, write, load):
    data = load("user,skill,correct\ns,a,1\ns,b,1\n", prerequisites=str(write("p.csv", graph)))
    assert data.prerequisites.tolist() == [[0, 1]]
