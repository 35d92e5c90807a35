import json

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxtutor import cohorts, sequences
from jaxtutor.data.readers.graph import read_graph
from jaxtutor.data.source import Source
from jaxtutor.datasets import load_all
from jaxtutor.errors import UserError
from jaxtutor.simulator.laws import Spacing, Zone
from jaxtutor.simulator.students import Course, Mind
from jaxtutor.simulator.truth import Truth
from jaxtutor.tracers.reading import states_after

# Concept 1 needs 0. Exercises 0 to 2 are of concept 0: easy, level with the student, and hard.
COURSE = Course(
    jnp.zeros(2), jnp.array([[-1], [0]]), jnp.array([0, 3, 4]), jnp.array([-2.5, 0, 2.5, 0]), 2
)
MIND = Mind(0.0, 1.0, jnp.full(2, 0.5), jnp.zeros(2), jnp.zeros(2), jnp.float32(0))


def test_zone_students_learn_most_at_an_even_chance_and_pass_it_on():
    def learned(exercise, correct):
        return Zone(COURSE).knowledge(Zone(COURSE).practise(MIND, 0, exercise, correct)) - 0.5

    np.testing.assert_allclose(learned(1, True), [0.1, 0.04], rtol=1e-5)
    np.testing.assert_allclose(learned(1, False), [0.04, 0.016], rtol=1e-5)
    np.testing.assert_allclose([learned(e, True)[0] for e in (0, 2)], 0.1 * np.exp(-2), rtol=1e-4)


def test_spacing_students_need_pauses_and_prerequisites_and_forget_by_a_power_law():
    students = Spacing(COURSE)
    once = students.practise(MIND, 0, 1, True)

    def effort(mind):
        return -np.log1p(-students.lesson(mind, 0, 1, True) / (1 - students.memory(mind, 0)))

    later = once.replace(clock=once.clock + 300)
    np.testing.assert_allclose([effort(m) for m in (MIND, once, later)], [0.2, 0.05, 0.2], 1e-5)
    assert float(students.retained(later, 0) / once.learned[0]) == pytest.approx(0.5)
    np.testing.assert_allclose(students.knowledge(MIND), [0.5, 0.4])


def test_a_log_brings_back_students_whose_learning_depends_on_their_answers():
    cohort = cohorts.COHORTS["family_zone"].resized(400)
    log, students = cohort.generate(), cohort.students()
    everyone, counts = np.arange(400), log.lengths - 1
    truth = Truth(students, sequences.curriculum(log, everyone))
    first = jax.vmap(students.enrol)(cohort.student_keys(log.student_ids))
    minds = states_after(truth, log, everyone, counts, first)
    np.testing.assert_array_equal(minds.clock, counts)
    last = sequences.gather(log, log.offsets[1:, None] - 1)
    now, then = (jax.vmap(truth.chance)(m, last)[:, 0] for m in (minds, first))
    error = last.correct[:, 0].mean() - np.array([now.mean(), then.mean()])
    assert abs(error[0]) < 0.05 < error[1]


def test_a_course_is_built_on_a_given_graph_and_known_again(tmp_path):
    (path := tmp_path / "exercises.csv").write_text(
        'name,live,prerequisites\nroots,1,"powers,add"\nadd,1,\npowers,1,add\nclock,1,null\n'
    )
    (log,) = load_all(["family_spacing"], Source(prerequisites=str(path), sample_students=50))
    assert list(log.concept_ids) == ["add", "clock", "powers", "roots"]
    assert log.prerequisites.tolist() == [[0, 2], [0, 3], [2, 3]]
    needs = cohorts.behind(log).students().course.prerequisites
    assert needs.tolist() == [[-1, -1], [-1, -1], [0, -1], [0, 2]]
    assert cohorts.behind(log.keeping(np.arange(1, len(log.correct)))) is None


def test_a_list_of_pairs_takes_its_names_and_loses_its_cycles(tmp_path):
    (path := tmp_path / "prerequisite.json").write_text("[[1, 0], [0, 1], [1, 0], [2, 2]]")
    assert read_graph(path) == (("0", "1", "2"), ((0, 1),))
    (tmp_path / "graph_vertex.json").write_text(json.dumps({"b": 0, "a": 1, "c": 2, "d": 3}))
    assert read_graph(path) == (tuple("abcd"), ((0, 1),))


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.json", '{"ab": 1}', "not a list of"),
        ("a.json", "[[1, 2, 3]]", "not a list of"),
        ("a.csv", "x,y\n1,2\n", "were not both found"),
        ("a.csv", "concept,prerequisite\na,\n", "no row with"),
    ],
)
def test_a_file_that_is_no_graph_is_refused(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(UserError, match=cause):
        read_graph(tmp_path / name)


def test_junyis_graph_is_read_whole_and_in_order(shared_data):
    graph = read_graph(shared_data / "samples/junyi2015/prerequisite.json")
    assert (len(graph.ids), len(graph.edges)) == (835, 978)
    assert all(earlier < later for earlier, later in graph.edges)
