import jax
import jax.numpy as jnp
import numpy as np

from jaxtutor import transfer
from jaxtutor.base import Interactions, take
from jaxtutor.episodes import Logged
from jaxtutor.policies.baselines import Scored
from jaxtutor.simulator.students import Course, Students


def test_only_ends_with_a_prerequisite_are_withheld_and_the_best_known_first():
    edges = np.zeros((12, 12), bool)
    edges[0, 1:7] = edges[1, 7] = True
    attempts = np.array([9, 9, 0, 1, 2, 3, 4, 5, 9, 9, 9, 9])
    assert transfer.choose_concepts(edges, attempts, 16).tolist() == [5, 6, 7]
    assert transfer.choose_concepts(edges, attempts, 1).tolist() == [7]


def test_a_concept_is_new_until_an_earlier_window_of_the_same_student_holds_it():
    action = np.array([[0, 1], [2, 2], [0, 0], [0, 2], [0, 0]])
    answers = Interactions.single(action, action > 0)
    logged = Logged(np.array([0, 0, 0, 1, 1]), np.array([0, 1, 2, 0, 1]), action, answers)
    expected = [[1, 1], [0, 1], [0, 0], [1, 1], [1, 0]]
    np.testing.assert_array_equal(transfer.never_met(logged, np.array([1, 2])), expected)


def test_teaching_a_prerequisite_transfers_only_through_later_learning():
    course = Course(jnp.zeros(3), jnp.array([[-1], [0], [-1]]), jnp.arange(4), jnp.zeros(3), 3)
    students, key = Students(course), jax.random.key(0)
    state = students.reset(key, Interactions.none())[0]

    def tested(taught, lessons):
        policy = Scored(lambda _: jnp.log(jnp.arange(3) == taught))
        sizes = np.array([1]), 8, lessons
        return transfer.gain(key, students, policy, take(state, None), *sizes).item()

    def after(concepts):
        history = Interactions.single(np.array(concepts), np.ones(len(concepts), bool))
        return students.reset(key, history)[1].mastery[1]

    np.testing.assert_allclose(tested(0, 3), after([0] * 8 + [1] * 3) - after([1] * 3), atol=1e-6)
    assert tested(0, 3) > 0.01 and tested(0, 0) == 0
