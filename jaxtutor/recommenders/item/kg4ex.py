"""KG4Ex (Guan et al. 2023): embeddings of a graph whose relations are a student's features.

Mastery, the chance of coming next and forgetting are each rounded to 101 levels. The triples are
(concept, mastery level, student), (concept, next level, student), (exercise, forgetting level,
student) and (student, recommend, exercise), the last from `KG4ExRule`. A new student has no
embedding: each of their own triples points to where they would lie, and the recommend relation
leads on from there to the exercises. The mastery and next terms of the score are means over all
concepts, so it is the forgetting term that varies most between students.

Our interpretations:
- A student in the graph is a training student at a random point of their log.
- The norm is Euclidean, in training and in scoring, and for RotatE too.
- RotatE's entities learn only their phases, and are as long as the margin. No rotation changes a
  modulus, so free ones would put the shortest exercises nearest to every student.
- A minibatch has equal numbers of the four kinds of triple, where the whole graph is nearly all
  forgetting. Each triple has its head and its tail corrupted, by entities of the same type that
  the minibatch shares. Corruptions that happen to be true are left out.
- A `focus` share of the feature triples are about an exercise recommended to their student, or its
  first concept. Scoring follows those paths, and uniform draws meet them too seldom to learn them.
- The rule prefers exercises like the concepts that come next, by `1 - cos`. A concept that is not
  in the history is fully forgotten, and a log without times forgets by the answer.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from flax import struct

from jaxtutor.base import Array, Interactions, Metrics, PyTree, choice, rate, size, take
from jaxtutor.kernels import triples
from jaxtutor.kernels.exercises import cosine_to, mean_over, success_chance
from jaxtutor.learning.learners import AdamW, Minimize
from jaxtutor.learning.loop import fit
from jaxtutor.recommenders.base import Context, Problem, Ranker, Ranking

LEVELS = 101
RECOMMEND = 3 * LEVELS  # the last relation, after the levels of each feature
BLOCK = 64  # students described at once, which bounds memory


class Features(NamedTuple):
    """Each is `[..., C]`, between 0 and 1."""

    mastery: Array
    upcoming: Array
    forgetting: Array


def relation(feature: str, value: Array) -> Array:
    """The relations `[...]` that stand for `value` `[...]` of one of the `Features`."""
    return Features._fields.index(feature) * LEVELS + jnp.round(value * (LEVELS - 1)).astype(int)


class KG4ExRule(Ranker):
    """The rule that the embedding imitates, as a baseline. Ties go to the lowest exercise index.

    The score is minus the length of (success goal - chance of success, 1 - cosine to the concepts
    that come next, forgetting goal - forgetting).
    """

    success_goal: float = rate(0.7, high=1.0)  # delta 1, a chance of a right answer
    forgetting_goal: float = rate(0.7, high=1.0)  # delta 2
    decay_per_hour: float = rate(0.2)  # theta
    decay_per_answer: float = rate(0.02)  # theta, in a log without times
    prefer_unlike: bool = struct.field(pytree_node=False, default=False)  # cos, not 1 - cos

    NEEDS = ("dkt", "next_concept")
    KIND = "control"

    def features(self, context: Context, history: Interactions) -> Features:
        """Of one student, after `history` `[T]`."""
        curriculum, gap = context.curriculum, history.gap * history.mask
        decay = self.decay_per_hour / 60 if curriculum.timed else self.decay_per_answer
        # Summed from the end, so that a long break in the past costs recent answers no precision.
        elapsed = jax.lax.cumsum(jnp.append(gap[1:], 0), reverse=True)
        faded = jnp.where(history.mask, -jnp.expm1(-decay * elapsed), 1)
        faded = jnp.where(history.concepts >= 0, faded[:, None], 1)
        forgetting = jnp.ones(curriculum.num_concepts).at[history.concepts].min(faded)
        mastery, upcoming = (context.models[name].believed(history) for name in self.NEEDS)
        return Features(mastery, upcoming, forgetting)

    def scores(self, features: Features, concepts: Array) -> Array:
        """For one student and the exercises' `concepts` `[E, K]`, as `[E]`."""
        cosine = cosine_to(features.upcoming, concepts)
        return -jnp.sqrt(
            (self.success_goal - success_chance(features.mastery, concepts)) ** 2
            + (cosine if self.prefer_unlike else 1 - cosine) ** 2
            + (self.forgetting_goal - mean_over(features.forgetting, concepts)) ** 2
        )

    def rank(
        self, key: Array, params: PyTree, context: Context, history: Interactions, allowed: Array
    ) -> Ranking:
        scores = self.scores(self.features(context, history), context.curriculum.concepts)
        return Ranking.top(scores, allowed, context.length)


class Triples(NamedTuple):
    """`B` true triples of one kind, and `N` entities to corrupt either end with."""

    head: Array  # [B]
    relation: Array  # [B]
    tail: Array  # [B]
    other_heads: Array  # [N]
    other_tails: Array  # [N]
    false_heads: Array  # [B, N] bool, where the corrupted triple is not in the graph
    false_tails: Array  # [B, N]


# The types of the head and the tail, for each kind of triple.
ENDS = {
    "mastery": ("concept", "student"),
    "upcoming": ("concept", "student"),
    "forgetting": ("exercise", "student"),
    "recommend": ("student", "exercise"),
}


class Graph(struct.PyTreeNode):
    """The triples of `S` students, which are worked out when they are drawn."""

    features: Features  # each [S, C]
    recommended: Array  # [S, edges], ending in -1 if the bank is smaller
    concepts: Array  # [E, K]

    @property
    def counts(self) -> dict[str, int]:
        """The number of entities of each type."""
        students, concepts = self.features.mastery.shape
        return {"student": students, "concept": concepts, "exercise": len(self.concepts)}

    def between(self, kind: str, head: Array, tail: Array) -> Array:
        """The relation of this kind from `head` to `tail`, which broadcast, or -1 if none."""
        if kind == "recommend":
            return jnp.where((self.recommended[head] == tail[..., None]).any(-1), RECOMMEND, -1)
        values = getattr(self.features, kind)
        if kind == "forgetting":
            concepts = self.concepts[head]
            return relation(kind, values[tail[..., None], concepts].mean(-1, where=concepts >= 0))
        return relation(kind, values[tail, head])

    def draw(self, key: Array, batch: int, negatives: int, focus: float) -> dict[str, Triples]:
        """`batch` triples of each kind. A `focus` share start from a recommend edge."""
        # One draw serves all, as each call to the generator is slow to compile and to run.
        draws = jax.random.randint(key, (len(ENDS), 2, batch + negatives), 0, 2**30)
        found = {}
        for (kind, (source, target)), (heads, tails) in zip(ENDS.items(), draws, strict=True):
            head, other_heads = jnp.split(heads % self.counts[source], [batch])
            tail, other_tails = jnp.split(tails % self.counts[target], [batch])
            if kind == "recommend":
                tail = self._edge(head, tails[:batch])
            else:
                chosen = self._edge(tail, heads[:batch])
                chosen = chosen if source == "exercise" else self.concepts[chosen, 0]
                head = jnp.where(jnp.arange(batch) < focus * batch, chosen, head)
            link = self.between(kind, head, tail)
            false_heads = self.between(kind, other_heads, tail[:, None]) != link[:, None]
            false_tails = self.between(kind, head[:, None], other_tails) != link[:, None]
            found[kind] = Triples(
                head, link, tail, other_heads, other_tails, false_heads, false_tails
            )
        return found

    def _edge(self, student: Array, draw: Array) -> Array:
        return self.recommended[student, draw % (self.recommended[0] >= 0).sum()]


class KG4Ex(Ranker):
    """The method's settings, and its `Objective` on a `Graph`."""

    embedding: str = choice("transe_adv", "transe", "rotate")
    rule: KG4ExRule = KG4ExRule()
    edges: int = size(10)  # recommend triples for each student
    students: int = size(2048)  # in the graph
    width: int = size(64)  # real numbers; RotatE rounds it up to whole pairs
    margin: float = rate(4.0)
    temperature: float = rate(1.0)  # of the negatives' weights; plain TransE has none
    batch: int = size(512, low=4)
    focus: float = rate(0.5, high=1.0)  # the share of feature triples drawn by a recommend edge
    negatives: int = size(32)
    steps: int = size(2000)
    optimizer: AdamW = AdamW(learning_rate=1e-2)

    NEEDS = KG4ExRule.NEEDS
    SIZES = {
        "quick": ("students=64", "width=16", "batch=128", "negatives=16", "steps=200"),
        "paper": (
            *("width=1000", "margin=12", "batch=1024", "negatives=256", "steps=30000"),
            "optimizer.learning_rate=1e-3",
        ),
    }

    def graph(self, key: Array, problem: Problem) -> Graph:
        """The graph of `students` draws from the training students."""
        context, curriculum = problem.context, problem.context.curriculum

        def describe(cut: tuple[Array, Array]) -> tuple[Features, Array]:
            features = self.rule.features(context, problem.train.before(*cut, context.history))
            scores = self.rule.scores(features, curriculum.concepts)
            return features, Ranking.top(scores, curriculum.available, self.edges).exercises

        cuts = problem.train.draw_cuts(key, self.students)
        features, recommended = jax.lax.map(describe, cuts, batch_size=BLOCK)
        return Graph(features, recommended, curriculum.concepts)

    def init(self, key: Array, data: Graph) -> PyTree:
        width = (self.width + 1) // 2 if self.embedding == "rotate" else self.width
        rows = {**data.counts, "relation": RECOMMEND + 1}
        return {
            name: jax.random.normal(jax.random.fold_in(key, i), (count, width)) / width**0.5
            for i, (name, count) in enumerate(rows.items())
        }

    def sample(self, key: Array, params: PyTree, data: Graph) -> dict[str, Triples]:
        return data.draw(key, self.batch // len(ENDS), self.negatives, self.focus)

    def loss(self, key: Array, params: PyTree, batch: dict[str, Triples]) -> Array:
        def embed(kind: str) -> Triples:
            heads, tails = (params[name] for name in ENDS[kind])
            found = batch[kind]
            return found._replace(
                head=self.place(heads[found.head]),
                relation=params["relation"][found.relation],
                tail=self.place(tails[found.tail]),
                other_heads=self.place(heads[found.other_heads]),
                other_tails=self.place(tails[found.other_tails]),
            )

        def loss(rows: Triples) -> Array:
            ahead, back = self.move(rows.head, rows.relation), self.move(rows.tail, -rows.relation)
            true = triples.score(ahead, rows.tail, self.margin)
            tails = triples.pairwise_scores(ahead, rows.other_tails, self.margin)
            heads = triples.pairwise_scores(back, rows.other_heads, self.margin)
            temperature = 0.0 if self.embedding == "transe" else self.temperature
            return (
                triples.negative_sampling_loss(true, tails, temperature, rows.false_tails)
                + triples.negative_sampling_loss(true, heads, temperature, rows.false_heads)
            ) / 2

        return jax.vmap(loss)(jax.tree.map(lambda *rows: jnp.stack(rows), *map(embed, ENDS))).mean()

    def place(self, rows: Array) -> Array:
        """The entities `[..., D]` that `rows` of a table of parameters stand for."""
        return triples.from_phases(rows, self.margin) if self.embedding == "rotate" else rows

    def move(self, entities: Array, relations: Array) -> Array:
        """Where `relations` lead from `entities` `[..., D]`."""
        move = triples.rotate if self.embedding == "rotate" else triples.translate
        return move(entities, relations)

    def fit(self, key: Array, problem: Problem) -> tuple[PyTree, Metrics]:
        """The embeddings of concepts, exercises and relations, and `loss` for each step."""
        graph_key, key = jax.random.split(key)
        learner = Minimize(self, self.optimizer, self.steps)
        state, curves = fit(key, learner, self.graph(graph_key, problem), self.steps)
        return {name: table for name, table in state.params.items() if name != "student"}, curves

    def terms(self, params: PyTree, features: Features, concepts: Array) -> Metrics:
        """What each feature adds to the score of each exercise, `[E]`, for one student."""

        relations, exercises = jnp.asarray(params["relation"]), self.place(params["exercise"])

        def ahead(entities: Array, link: Array) -> Array:
            return self.move(self.move(entities, relations[link]), relations[RECOMMEND])

        def from_concepts(feature: str) -> Array:
            links = relation(feature, getattr(features, feature))
            points = ahead(self.place(params["concept"]), links)
            return triples.mean_scores(points, exercises, self.margin)

        # A relation moves every entity equally far, so one exercise stands for all.
        moved = ahead(exercises[0], relation("forgetting", jnp.linspace(0, 1, LEVELS)))
        by_level = triples.score(moved, exercises[0], self.margin)
        level = relation("forgetting", mean_over(features.forgetting, concepts)) % LEVELS
        return {
            "mastery": from_concepts("mastery"),
            "upcoming": from_concepts("upcoming"),
            "forgetting": by_level[level],
        }

    def rank(
        self, key: Array, params: PyTree, context: Context, history: Interactions, allowed: Array
    ) -> Ranking:
        """Its `reasons` are the three `terms`, which sum to the score."""
        features = self.rule.features(context, history)
        terms = self.terms(params, features, context.curriculum.concepts)
        ranking = Ranking.top(sum(terms.values()), allowed, context.length)
        return ranking.replace(reasons=take(terms, ranking.exercises))
