import functools

import jax
import numpy as np
import pytest
from flax import struct

from jaxtutor import testing
from jaxtutor.base import Curriculum, Interactions, take
from jaxtutor.data.dataset import Dataset
from jaxtutor.kernels.exercises import tally
from jaxtutor.learning.learners import AdamW
from jaxtutor.recommenders.base import Context
from jaxtutor.recommenders.item.kg4ex import RECOMMEND, Features, Graph, KG4Ex, KG4ExRule

CONCEPTS, EXERCISES, HISTORY, LENGTH = 8, 40, 12, 5
SMALL = KG4Ex(
    rule=KG4ExRule(decay_per_answer=0.3),
    edges=LENGTH,
    students=128,
    width=16,
    batch=128,
    negatives=8,
    steps=500,
    optimizer=AdamW(learning_rate=3e-2),
)


class Fixed(struct.PyTreeNode):
    vector: jax.Array

    def believed(self, history):
        return self.vector


class Accuracy(struct.PyTreeNode):
    def believed(self, history):
        right = tally(history.concepts, history.mask & history.correct, CONCEPTS)
        return (right + 1) / (tally(history.concepts, history.mask, CONCEPTS) + 2)


class Repeat(struct.PyTreeNode):
    def believed(self, history):
        return 0.6 * jax.nn.one_hot(history.concepts[-1, 0], CONCEPTS) + 0.4 / CONCEPTS


@functools.cache
def synthetic_problem():
    rng, students, length = np.random.default_rng(0), 400, 20
    exercise = rng.integers(EXERCISES, size=students * length, dtype=np.int32)
    names = (np.arange(n).astype(str) for n in (students, EXERCISES, CONCEPTS))
    sets, offsets = np.arange(CONCEPTS, dtype=np.int32)[:, None], np.arange(students + 1) * length
    answers = exercise, exercise % CONCEPTS, rng.random(len(exercise)) < 0.6
    log = Dataset("random", offsets, *answers, sets, *names, synthetic=True)
    problem = testing.problem_of(log, (), LENGTH, HISTORY)
    models = {"dkt": Accuracy(), "next_concept": Repeat()}
    return problem.replace(context=problem.context.replace(models=models))


@jax.jit
def rank_validation(ranker, params, problem):
    context, key = problem.context, jax.random.key(0)
    histories = problem.valid.before(np.arange(40), np.full(40, 15), HISTORY)
    allowed = context.curriculum.available
    return jax.vmap(lambda h: ranker.rank(key, params, context, h, allowed))(histories)


def overlap(lists, others):
    return (lists[:, :, None] == others[:, None]).any(-1).mean()


def tiny_graph():
    features = Features(*np.random.default_rng(0).choice([0.0, 0.3, 1.0], (3, 4, 3)))
    recommended = np.array([[0, 1, -1], [1, 2, -1], [4, 3, -1], [0, 4, -1]])
    return Graph(features, recommended, np.array([[0, -1], [1, -1], [2, -1], [0, 1], [1, 2]]))


@pytest.mark.parametrize("embedding", ["transe_adv", "rotate"])
def test_held_out_students_get_their_own_rules_list_with_reasons(embedding):
    method, problem = SMALL.replace(embedding=embedding), synthetic_problem()
    params, _ = jax.jit(KG4Ex.fit)(method, jax.random.key(0), problem)
    found = jax.device_get(rank_validation(method, params, problem))
    rule = np.asarray(rank_validation(method.rule, {}, problem).exercises)
    assert overlap(found.exercises, rule) > 0.6  # chance is 1/8
    assert overlap(found.exercises, np.roll(rule, 1, 0)) < 0.3
    assert set(found.reasons) == set(Features._fields)
    np.testing.assert_allclose(sum(found.reasons.values()), found.scores, atol=1e-5)

    # Two students who differ in mastery alone.
    lists = []
    for mastery in (0.2, 0.8):
        features = Features(*np.outer([mastery, 1 / CONCEPTS, 1], np.ones(CONCEPTS)))
        terms = jax.jit(KG4Ex.terms)(method, params, features, problem.context.curriculum.concepts)
        lists.append(np.argsort(-sum(jax.device_get(terms).values()))[:LENGTH].tolist())
    assert lists[0] != lists[1]


@pytest.mark.parametrize("embedding", ["transe", "rotate"])
def test_terms_match_brute_force(embedding):
    method, graph = KG4Ex(embedding, width=4), tiny_graph()
    rng, student, turns = np.random.default_rng(1), take(graph.features, 0), embedding == "rotate"
    rows = {"concept": 3, "exercise": 5, "relation": 304}
    params = {name: rng.normal(size=(count, 2 if turns else 4)) for name, count in rows.items()}

    def g(start, offset, value, end):
        link = params["relation"][offset + round(100 * value)] + params["relation"][303]
        if turns:
            start, end = (method.margin / 2**0.5 * np.exp(1j * x) for x in (start, end))
        moved = start * np.exp(1j * link) if turns else start + link
        return method.margin - np.linalg.norm(moved - end)

    found = jax.device_get(jax.jit(KG4Ex.terms)(method, params, student, graph.concepts))
    for e, (point, concepts) in enumerate(zip(params["exercise"], graph.concepts, strict=True)):
        expected = [
            np.mean([g(params["concept"][c], offset, values[c], point) for c in range(3)])
            for offset, values in [(0, student.mastery), (101, student.upcoming)]
        ]
        expected.append(g(point, 202, student.forgetting[concepts[concepts >= 0]].mean(), point))
        np.testing.assert_allclose([found[n][e] for n in Features._fields], expected, atol=1e-4)


@pytest.fixture(scope="module")
def drawn():
    draw = jax.jit(Graph.draw, static_argnums=(2, 3))
    return jax.device_get(draw(tiny_graph(), jax.random.key(0), 200, 6, 0.5))


def test_draws_cover_the_written_out_graph_and_mark_false_corruptions(drawn):
    graph = tiny_graph()
    mastery, upcoming, forgetting = graph.features
    written = {
        "mastery": {(c, round(100 * v), s) for (s, c), v in np.ndenumerate(mastery)},
        "upcoming": {(c, 101 + round(100 * v), s) for (s, c), v in np.ndenumerate(upcoming)},
        "forgetting": {
            (e, 202 + round(100 * forgetting[s, q[q >= 0]].mean()), s)
            for s in range(4)
            for e, q in enumerate(graph.concepts)
        },
        "recommend": {
            (s, RECOMMEND, e) for (s, _), e in np.ndenumerate(graph.recommended) if e >= 0
        },
    }
    for kind, true in written.items():
        found = drawn[kind]
        rows = list(zip(found.head, found.relation, found.tail, strict=True))
        assert set(rows) == true
        heads = [[(h, r, t) not in true for h in found.other_heads] for _, r, t in rows]
        tails = [[(h, r, t) not in true for t in found.other_tails] for h, r, _ in rows]
        assert found.false_heads.tolist() == heads and found.false_tails.tolist() == tails
    focused = drawn["forgetting"]
    assert (graph.recommended[focused.tail] == focused.head[:, None]).any(1)[:100].all()


def test_plain_transe_is_the_adversarial_loss_without_a_temperature(drawn):
    rng, rows = np.random.default_rng(0), {**tiny_graph().counts, "relation": RECOMMEND + 1}
    params = {name: rng.normal(size=(count, 4)) for name, count in rows.items()}
    methods = KG4Ex("transe"), KG4Ex(temperature=0.0), KG4Ex()
    plain, cold, hard = (float(jax.jit(KG4Ex.loss)(m, None, params, drawn)) for m in methods)
    assert plain == pytest.approx(cold) and hard > plain


@pytest.mark.parametrize(("timed", "decay"), [(True, 0.2 / 60), (False, 0.02)])
def test_forgetting_runs_from_each_concepts_latest_answer(timed, decay):
    history = Interactions.single(np.zeros(4, int), np.ones(4, bool)).replace(
        concepts=np.array([[3, -1], [0, 1], [0, -1], [2, -1]]),
        mask=np.array([False, True, True, True]),
        gap=np.array([5.0, 1e9, 120.0, 60.0]),
    )
    models = dict.fromkeys(KG4ExRule.NEEDS, Fixed(np.ones(4)))
    context = Context(Curriculum.plain(4).replace(timed=timed), models, None, None, 2, 4)
    found = jax.jit(KG4ExRule.features)(KG4ExRule(), context, history).forgetting
    np.testing.assert_allclose(found, 1 - np.exp(-decay * np.array([60, 180, 0, np.inf])), 1e-5)


@pytest.mark.parametrize("prefer_unlike", [False, True])
def test_rule_on_a_hand_case(prefer_unlike):
    features = Features(np.array([0.7, 0.5]), np.array([0.6, 0.8]), np.array([0.2, 1.0]))
    rule = KG4ExRule(forgetting_goal=0.6, prefer_unlike=prefer_unlike)
    found = jax.jit(KG4ExRule.scores)(rule, features, np.array([[0, -1], [0, 1]]))
    cosine = np.array([0.6, 1.4 / 2**0.5])
    gaps = [[0, 0.35], cosine if prefer_unlike else 1 - cosine, [0.4, 0]]
    np.testing.assert_allclose(found, -np.linalg.norm(gaps, axis=0), 1e-5)
