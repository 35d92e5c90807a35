"""Records and protocols that the other layers share.

Axes: `C` concepts, `A` actions, `T` steps, `N` episodes, `K` concepts of one answer. Simulators and
policies handle one student, and the caller vmaps. In a mask, True means valid.
"""

from collections.abc import Sequence
from typing import Any, Protocol, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct

Array: TypeAlias = Any  # a JAX array; on the host, a NumPy one may stand in
PyTree: TypeAlias = Any
Metrics: TypeAlias = dict[str, Array]


def size(default: Any, low: float = 1, high: float | None = None) -> Any:
    """A setting that fixes a shape or a trip count, so changing it recompiles."""
    return struct.field(pytree_node=False, default=default, metadata={"range": (low, high)})


def rate(default: Any, low: float = 0.0, high: float | None = None) -> Any:
    """A continuous setting. It is a pytree leaf, so it can be vmapped."""
    return struct.field(default=default, metadata={"range": (low, high)})


class Curriculum(struct.PyTreeNode):
    """What can be taught. It covers every split, so a concept seen only in test has a row."""

    num_concepts: int = struct.field(pytree_node=False)
    num_exercises: int = struct.field(pytree_node=False)


class Interactions(struct.PyTreeNode):
    """Answers, with any leading axes: one step, `[T]` or `[N, T]`."""

    exercise: Array  # [...] int
    concepts: Array  # [..., K] int, padded with -1 after at least one concept
    correct: Array  # [...] bool
    first: Array  # [...] bool, where a student begins: one row can hold several students
    mask: Array  # [...] bool

    @classmethod
    def single(cls, concept: Array, correct: Array) -> "Interactions":
        """Answers on one concept each, which stands in for the exercise. Both `[...]`."""
        valid = jnp.ones(jnp.shape(concept), bool)
        return cls(concept, jnp.expand_dims(concept, -1), correct, ~valid, valid)

    @classmethod
    def none(cls) -> "Interactions":
        """The history of a new student, `[0]`."""
        return cls.single(jnp.zeros(0, jnp.int32), jnp.zeros(0, bool))

    def latest(self, concept: Array, correct: Array) -> tuple[Array, Array]:
        """The first concept and the outcome of the last answer in `[T]`; the arguments if none."""
        last = jnp.argmax(jnp.where(self.mask, jnp.arange(len(self.mask)), -1))
        found = jnp.asarray(self.concepts)[last, 0], jnp.asarray(self.correct)[last]
        return select(jnp.any(self.mask), found, (concept, correct))


class Observation(struct.PyTreeNode):
    """What a policy sees before it acts."""

    features: Array  # [F] a summary of the history
    mastery: Array  # [C] believed chance of a right answer
    action: Array  # [] the latest concept, or -1 for a new student
    correct: Array  # [] bool, the latest answer
    reward: Array  # [] the latest reward of this episode, 0 at its start

    def describe(self, actions: Array) -> Array:
        """For `actions` `[...]`, `[..., 2]`: the believed chance, and whether it is a repeat."""
        return jnp.stack([self.mastery[actions], actions == self.action], -1)


class TimeStep(struct.PyTreeNode):
    """The result of one action."""

    observation: Observation
    reward: Array  # []
    extras: Metrics  # always `chance` (of a right answer) and `gain` (in mean mastery)


class Decision(struct.PyTreeNode):
    """A policy's choice. The caller samples from `logits`."""

    logits: Array  # [A]; -inf rules an action out
    preferences: Array  # [A] finite scores that rank all actions, even when one is certain
    memory: Array  # [] what the choice depends on besides the observation, such as return to go


class Trajectory(struct.PyTreeNode):
    """An episode `[T]`, or episodes `[N, T]`, of fixed length."""

    features: Array  # [..., T, F] before each action
    action: Array  # [..., T]
    reward: Array  # [..., T]
    extras: Metrics = struct.field(default_factory=dict)  # each [..., T, ...]
    action_features: Array | None = None  # [..., T, G] what is known of the action in that state
    log_prob: Array | None = None  # [..., T] of the action, under the policy that took it


class Target(struct.PyTreeNode):
    """What the evaluated policy would do at each logged state."""

    actions: Array  # [..., T, M] draws from the policy, or every action
    weights: Array  # [..., T, M] summing to 1 over M
    memory: Array  # [..., T] the policy's `Decision.memory`
    action_features: Array | None = None  # [..., T, M, G] as in `Trajectory`
    log_prob: Array | None = None  # [..., T] of the logged action, under this policy


class Estimate(struct.PyTreeNode):
    """A policy's expected return, with the estimator's own health checks."""

    value: Array
    health: Metrics


class Tracer(Protocol):
    """A student model. Its fields are hyperparameters; `params` are learned."""

    def init(self, key: Array, curriculum: Curriculum) -> PyTree: ...

    def start(self, params: PyTree) -> PyTree:
        """The state of a new student."""

    def observe(self, params: PyTree, state: PyTree, answer: Interactions) -> PyTree:
        """The state after one more answer."""

    def predict(self, params: PyTree, state: PyTree, answer: Interactions) -> Array:
        """The logit `[]` that `answer` is right, without reading `answer.correct`."""

    def mastery(self, params: PyTree, state: PyTree) -> Array:
        """The chance of a right answer on each concept, `[C]`."""

    def features(self, params: PyTree, state: PyTree) -> Array:
        """A summary of the state for policies, `[F]`."""

    def logits(self, key: Array | None, params: PyTree, rows: Interactions) -> Array:
        """`predict` for all of `[N, T]` at once, each from its past. A key turns dropout on."""


class Simulator(Protocol):
    """A student who can be taught."""

    def reset(
        self, key: Array, history: Interactions, state: PyTree = None
    ) -> tuple[PyTree, Observation]:
        """Starts an episode after `history` `[T]`, read on top of `state` or of a new student."""

    def step(self, key: Array, state: PyTree, action: Array) -> tuple[PyTree, TimeStep]: ...


class Follower(Protocol):
    """A model that can be led along a log. Its state has an `observation`."""

    def record(self, state: PyTree, action: Array, answer: Interactions) -> tuple[PyTree, TimeStep]:
        """`Simulator.step` with an answer that comes from elsewhere."""


class Policy(Protocol):
    """A tutor. The action taken returns in the next observation, so it also runs along a log."""

    def start(self, key: Array, history: Interactions, observation: Observation) -> PyTree: ...

    def step(
        self, key: Array, carry: PyTree, observation: Observation
    ) -> tuple[PyTree, Decision]: ...


def select(condition: Array, if_true: PyTree, if_false: PyTree) -> PyTree:
    """`jnp.where` over two pytrees, for a scalar condition."""
    return jax.tree.map(lambda a, b: jnp.where(condition, a, b), if_true, if_false)


def take(tree: PyTree, index: Any) -> PyTree:
    """Indexes the leading axes of every leaf."""
    return jax.tree.map(lambda leaf: leaf[index], tree)


def stack(trees: Sequence[PyTree]) -> PyTree:
    """Joins like pytrees along a new leading axis, on the host."""
    return jax.tree.map(lambda *leaves: np.stack(leaves), *trees)
