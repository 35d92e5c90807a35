import itertools

import jax
import jax.numpy as jnp
import numpy as np

from jaxtutor.base import Curriculum, Interactions, take
from jaxtutor.benchmark.teaching import Pupil, teach
from jaxtutor.kernels.planning import improve_path
from jaxtutor.recommenders.base import Context
from jaxtutor.recommenders.oracle import Oracle
from jaxtutor.simulator.classroom import Classroom
from jaxtutor.simulator.students import Course, Mind, Students
from jaxtutor.simulator.truth import Truth
from jaxtutor.tracers.ensemble import Ensemble
from jaxtutor.tracers.tally import Tally


def test_the_search_keeps_to_what_is_allowed_and_never_worsens_a_path():
    table, allowed = np.random.default_rng(0).normal(size=(4, 4, 4)), jnp.arange(4) != 2
    table[2] += 9

    def worth(path):
        return jnp.asarray(table)[*path]

    starts = jnp.array(list(itertools.product([0, 1, 3], repeat=3)))
    found = jax.vmap(lambda path: improve_path(worth, path, allowed, 2))(starts)
    assert (found != 2).all() and (jax.vmap(worth)(found) >= jax.vmap(worth)(starts)).all()


def test_the_oracle_teaches_a_prerequisite_first_and_matches_brute_force():
    course = Course(jnp.zeros(3), jnp.array([[-1], [0], [-1]]), jnp.arange(4), jnp.zeros(3), 3)
    students, curriculum = Students(course, learning_rate=0.5), Curriculum.plain(3)
    mind = Mind(0.0, 1.0, jnp.array([0.05, 0.3, 0.3]), *jnp.zeros((2, 3)), jnp.float32(0))
    key, before = jax.random.key(0), np.eye(3, k=1, dtype=bool) & (np.arange(3) < 2)
    observer = Ensemble(Tally(), take(Tally().init(key, curriculum), None), curriculum)
    room = Classroom(Truth(students, curriculum), observer)
    context = Context(curriculum, {}, before, before, 5, 0)
    pupil = Pupil(Interactions.none(), mind, jnp.arange(3) == 1)
    found = jax.jit(lambda: teach(key, pupil, Oracle(), {}, context, room, draws=1))()["tga"]

    def gain(path):
        after = jax.lax.scan(lambda m, c: (students.practise(m, c, c, True), None), mind, path)[0]
        return students.mastery(after)[1] - students.mastery(mind)[1]

    every = jax.vmap(gain)(jnp.array(list(itertools.product(range(3), repeat=5))))
    np.testing.assert_allclose(found["gain"], every.max(), rtol=1e-5)
    assert found["exercise"][0] == 0 and found["exercise"][-1] == 1
