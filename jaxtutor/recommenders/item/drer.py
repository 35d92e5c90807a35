"""DRER (Huang et al. 2019): Q-learning on three teaching objectives, with a recurrent state.

A GRU reads the answers, as `[x; 0]` if right and `[0; x]` if wrong, and an MLP values its state
beside an exercise's embedding `x`. The reward is a weighted sum of review and exploration,
smoothness and engagement (`kernels.teaching`); mastery plays no part. The list is the top by Q.

Our interpretations:
- The logs have no text, so `x` embeds the exercise's id, concepts and difficulty.
- Training is offline. The action is the logged exercise, so that the transition is real: no action
  is random, and the training logs, however short, are the replay buffer.
- Logs are replayed in windows as long as the history that the method is shown. A concept is new if
  the window has not had it. The end of a log is not the end of an episode.
- The target's maximum is over `candidates` random exercises, not the whole bank, and over the one
  just answered, so that review is always on offer.
- Engagement aims at 70% right, and counts the answer to the exercise being set.
- Rewards are standardised, which changes no policy's rank. Q is in those units.
"""

import functools
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from flax import struct

from jaxtutor.base import Array, Curriculum, Interactions, Metrics, PyTree, rate, size, take
from jaxtutor.kernels import teaching
from jaxtutor.kernels.td import q_learning_target
from jaxtutor.learning.learners import AdamW, Bootstrap, Minimize
from jaxtutor.learning.loop import fit
from jaxtutor.nets.blocks import MLP, Dense, mean_rows, moments
from jaxtutor.nets.gru import GRU
from jaxtutor.recommenders.base import Context, Problem, Ranker, Ranking

ID_SCALE = 0.2  # ids learn slowly, as a maximum over the bank would seek out their noise
BLOCK = 512  # exercises valued at once, which bounds the memory of a ranking


class Objectives(struct.PyTreeNode):
    """The reward's settings."""

    review: float = rate(1.0)  # alpha 1
    smoothness: float = rate(1.0)  # alpha 2
    engagement: float = rate(1.0)  # alpha 3
    penalty: float = rate(1.0)  # minus beta 1, for leaving a concept just failed
    bonus: float = rate(1.0)  # beta 2, for opening a new one
    success_goal: float = rate(0.7, high=1.0)  # g, the share of right answers that engages most
    span: int = size(5)  # n, the answers in that share

    def rewards(self, curriculum: Curriculum, row: Interactions) -> Array:
        """The reward `[T]` for setting each exercise of `row` `[T]`, which has no padding."""
        steps, student = jnp.arange(len(row.first)), jnp.cumsum(row.first)
        difficulty = _difficulty(curriculum, row.exercise)

        def reward(t: Array) -> Array:
            past = (steps < t) & (student == student[t])
            review = teaching.review_and_explore(
                row.concepts[t], row.concepts, row.correct, past, self.penalty, self.bonus
            )
            smooth = teaching.smoothness(difficulty[t], difficulty, past)
            engaged = teaching.engagement(
                row.correct[t], row.correct, past, self.success_goal, self.span
            )
            return self.review * review + self.smoothness * smooth + self.engagement * engaged

        return jax.vmap(reward)(steps)


def _difficulty(curriculum: Curriculum, exercise: Array) -> Array:
    average = 1 - curriculum.right.sum() / curriculum.attempts.sum()
    return jnp.where(exercise >= 0, jnp.asarray(curriculum.difficulty)[exercise], average)


class _QNetwork(nn.Module):
    method: "DRER"  # noqa: UP037 (Flax reads it before that class exists)
    curriculum: Curriculum

    def setup(self) -> None:
        method, curriculum = self.method, self.curriculum
        ids = curriculum.num_exercises, method.exercise_width
        topics = curriculum.num_concepts, method.concept_width
        # From 0, so that a rare exercise is judged by its concepts and difficulty.
        self.ids = self.param("ids", nn.initializers.zeros, ids)
        self.topics = self.param("topics", nn.initializers.normal(1.0), topics)
        self.level = Dense(method.difficulty_width)
        self.gru = GRU(method.state_width, method.layers)
        # One layer on [state; x], in two halves so that neither is repeated for each pair.
        self.of_state = Dense(method.hidden)
        self.of_exercise = Dense(method.hidden, use_bias=False)
        self.head = nn.Sequential([nn.relu, MLP(method.hidden, 1), Dense(1)])

    def embed(self, exercise: Array, concepts: Array) -> Array:
        """`x` `[..., X]` for `[...]` and `[..., K]`."""
        mean, spread = moments(self.curriculum.difficulty, None)
        level = (_difficulty(self.curriculum, exercise) - mean) / spread
        own = ID_SCALE * jnp.asarray(self.ids)[exercise] * (exercise >= 0)[..., None]
        topic = mean_rows(self.topics, concepts, concepts >= 0)
        return jnp.concatenate([own, topic, self.level(level[..., None])], -1)

    def read(self, answers: Interactions) -> Array:
        """The state after each of `answers` `[T, ...]`, as `[T, ..., H]`."""
        x, right = self.embed(answers.exercise, answers.concepts), answers.correct[..., None]
        return self.gru(jnp.concatenate([x * right, x * ~right], -1), answers.first)

    def value(self, state: Array, exercise: Array, concepts: Array) -> Array:
        """Q `[...]` for `[..., H]`, `[...]` and `[..., K]`, whose leading axes broadcast."""
        x = self.embed(exercise, concepts)
        return self.head(self.of_state(state) + self.of_exercise(x))[..., 0]

    def __call__(self, answers: Interactions) -> Array:
        """Q of each logged exercise, in the state before its answer. Both are `[T, ...]`."""
        before = jnp.roll(self.read(answers), 1, 0) * ~answers.first[..., None]
        return self.value(before, answers.exercise, answers.concepts)


class _Replay(struct.PyTreeNode):
    """The objective. Its data are all the training answers, `[A]`."""

    method: DRER
    context: Context

    @property
    def network(self) -> Any:
        return _QNetwork(self.method, self.context.curriculum)

    def init(self, key: Array, data: Interactions) -> PyTree:
        return self.network.init(key, take(data, slice(1)))

    def sample(self, key: Array, params: PyTree, data: Interactions) -> tuple[Interactions, Array]:
        """Windows of answers and their targets, both `[updates, T, batch]`."""
        method, curriculum = self.method, self.context.curriculum
        window_key, candidate_key = jax.random.split(key)
        total, steps = data.mask.sum(), jnp.arange(self.context.history)[:, None]
        # A window runs on into the next student's log, so none of it is padding.
        begin = jax.random.randint(window_key, (method.updates, 1, method.batch), 0, total)
        windows = take(data, (begin + steps) % total)
        windows = windows.replace(first=windows.first | (steps == 0))
        shape, share = (method.updates, method.candidates), 1.0 * curriculum.available
        candidates = jax.random.choice(candidate_key, len(share), shape, p=share / share.sum())

        def label(batch: tuple[Interactions, Array]) -> tuple[Array, Array]:
            rows, exercises = batch
            after = self.network.apply(params, rows, method="read")
            value = functools.partial(self.network.apply, params, method="value")
            others = value(
                after[:, :, None], exercises, jnp.asarray(curriculum.concepts)[exercises]
            )
            again = value(after, rows.exercise, rows.concepts)
            rewards = jax.vmap(method.objectives.rewards, (None, 1), 1)(curriculum, rows)
            return rewards, jnp.dstack([others, again])

        rewards, values = jax.lax.map(label, (windows, candidates))
        mean, spread = moments(rewards, None)
        return windows, q_learning_target((rewards - mean) / spread, method.discount, values)

    def loss(self, key: Array, params: PyTree, batch: tuple[Interactions, Array]) -> Array:
        rows, targets = batch
        return jnp.mean((targets - self.network.apply(params, rows)) ** 2)


class DRER(Ranker):
    """The method's settings."""

    objectives: Objectives = Objectives()
    discount: float = rate(0.9, high=0.99)
    exercise_width: int = size(16)
    concept_width: int = size(32)
    difficulty_width: int = size(4)
    state_width: int = size(64)
    layers: int = size(1)  # of the GRU
    hidden: int = size(64)  # the MLP's width
    candidates: int = size(32)
    batch: int = size(8)  # windows; each answer in them is a transition
    backups: int = size(75)  # each renews the target network
    updates: int = size(20)  # in each backup
    optimizer: AdamW = AdamW(learning_rate=5e-3)

    SIZES = {
        "quick": ("state_width=16", "hidden=16", "candidates=8", "backups=5", "updates=10"),
        "paper": (
            *("exercise_width=50", "state_width=80", "layers=2", "hidden=128", "candidates=128"),
            *("batch=64", "updates=100", "optimizer.learning_rate=2e-3"),
        ),
    }

    def fit(self, key: Array, problem: Problem) -> tuple[PyTree, Metrics]:
        """The Q-network's parameters, and `loss` for each backup."""
        replay = _Replay(self, problem.context)
        learner = Bootstrap(Minimize(replay, self.optimizer, self.backups * self.updates))
        state, curves = fit(key, learner, problem.train.answers, self.backups)
        return state.params, curves

    def rank(
        self, key: Array, params: PyTree, context: Context, history: Interactions, allowed: Array
    ) -> Ranking:
        network: Any = _QNetwork(self, context.curriculum)
        # The state is wiped after each step of padding, and is 0 for a new student.
        history = history.replace(first=~jnp.roll(history.mask, 1))
        state = network.apply(params, history, method="read")[-1] * history.mask[-1]
        values = jax.lax.map(
            lambda exercise: network.apply(params, state, *exercise, method="value"),
            (jnp.arange(len(allowed)), context.curriculum.concepts),
            batch_size=BLOCK,
        )
        return Ranking.top(values, allowed, context.length)
