"""What DLPR and KnowLP share: a walk on the prerequisite graph, with practice at each stop.

The method follows the student with DIMKT. A concept's mastery is the mean chance on its shelf of
exercises. The decider `concept` chooses the next stop, and passes on a starting difficulty and an
allowance. The first exercise is the nearest to that difficulty, and the decider `exercise` picks
the others, until the concept is mastered or the allowance is spent.

Our interpretations:
- A target with no route to it is one hop away. Once every target has been mastered, any of them may
  be chosen, and a task with no target counts every concept as one.
- Deciders of concepts earn the gain so far after every exercise. Paid once a stop, it would favour
  short stops.
- The decider of exercises has one-step targets, but shares the others' clipped updates. A step in
  difficulty costs its square, so that a drop is not rewarded.
- The graph of concepts and exercises enters through one round of averaging over neighbours, which
  the policy learns to weigh. There is no learned embedding of that graph.
"""

import jax
import jax.numpy as jnp
from flax import struct

from jaxtutor.base import Array, Decision, Interactions, PyTree, rate, select, size, take
from jaxtutor.kernels.graphs import first_nonempty, neighbour_mean, shortest_paths
from jaxtutor.nets.heads import Options
from jaxtutor.recommenders.base import Context, Problem, set_exercise
from jaxtutor.recommenders.path.agent import Agent
from jaxtutor.recommenders.path.player import PAPER, QUICK, REWARD_SCALE, Choice, Episodes, Turn
from jaxtutor.recommenders.path.practice import Practice
from jaxtutor.recommenders.shelves import Shelves

TRACER = "dimkt"
EXERCISE = "exercise"  # the decider within a concept


class Stop(struct.PyTreeNode):
    """The practice of one concept. All are `[]`."""

    concept: Array  # -1 before the first
    allowance: Array
    used: Array
    arrival: Array  # the concept's mastery before it


class Walk(struct.PyTreeNode):
    """A walker's memory."""

    state: PyTree  # the tracer's
    chances: Array  # [C, M] on the shelves
    mastery: Array  # [C]
    passed: Array  # [C] bool: mastered at some point of this episode
    stop: Stop
    difficulty: Array  # [] of the latest exercise
    stride: Array  # [] from the difficulty before that


class Walker(Agent):
    """A subclass says where the walk begins (`opening`), and may add deciders (`next_concept`)."""

    NEEDS = (*Agent.NEEDS, TRACER)
    SIZES = {
        "quick": (*QUICK, "rounds=50", "epochs=2", "shelf=4"),
        "paper": (*PAPER, "epochs=10", "shelf=32", "optimizer.learning_rate=1e-3"),
    }

    rounds: int = size(300)
    epochs: int = size(4)
    gae_lambda: float = rate(0.95, high=1.0)  # for the deciders of concepts
    shelf: int = size(8)  # exercises of each concept
    threshold: float = rate(0.6, high=1.0)  # at which a concept counts as mastered
    success: float = rate(0.5, low=0.01, high=0.99)  # the chance wanted of a stop's first exercise
    max_allowance: int = size(20)
    progress_weight: float = rate(0.5)  # of the change in mastery, in an exercise's reward
    smoothness_weight: float = rate(0.5)  # of the squared step in difficulty

    def prepare(self, key: Array, problem: Problem) -> PyTree:
        curriculum = problem.context.curriculum
        before = problem.context.prerequisites & jnp.outer(*2 * [curriculum.teachable])
        return {
            "before": before,
            "hops": shortest_paths(before | before.T)[1],
            "shelves": Shelves.of(curriculum, self.shelf),
        }

    def remember(self, fixed: PyTree, context: Context, history: Interactions) -> Walk:
        state, zero = context.models[TRACER].after(history), jnp.float32(0)
        chances = fixed["shelves"].chances(context.models[TRACER], state)
        mastery = fixed["shelves"].mean(chances)
        none = Stop(jnp.int32(-1), jnp.int32(1), jnp.int32(0), zero)
        return Walk(state, chances, mastery, mastery >= self.threshold, none, zero, zero)

    def act(self, key: Array, turn: Turn, memory: Walk) -> tuple[Walk, Decision, dict[str, Choice]]:
        (concept_key, exercise_key), last = jax.random.split(key), memory.stop
        mastered = memory.mastery[last.concept] >= self.threshold
        moves = (last.concept < 0) | mastered | (last.used >= last.allowance)
        memory, concept, choices = self.next_concept(concept_key, turn, memory, moves)
        mastery = memory.mastery[concept]
        stop = select(moves, Stop(concept, self.allowance(last, mastery), 0, mastery), last)
        memory = memory.replace(stop=stop.replace(used=stop.used + 1))

        shelf = take(jax.tree.map(jnp.asarray, turn.params["fixed"]["shelves"]), stop.concept)
        filled, options = shelf.exercises >= 0, _exercise_options(turn, memory, shelf)
        choice = self.choose(exercise_key, turn, EXERCISE, options, filled, ~moves)
        wanted = mastery - jax.scipy.special.logit(self.success)
        nearest = jnp.where(filled, jnp.abs(shelf.difficulty - wanted), jnp.inf).argmin()
        picked = take(shelf, jnp.where(moves, nearest, choice.action))
        return (
            memory.replace(
                difficulty=picked.difficulty, stride=picked.difficulty - memory.difficulty
            ),
            set_exercise(turn.context.curriculum, picked.exercises, stop.concept),
            choices | {EXERCISE: choice},
        )

    def observe(self, turn: Turn, memory: Walk, gain: Array) -> tuple[Walk, dict[str, Array]]:
        model, shelves = turn.context.models[TRACER], turn.params["fixed"]["shelves"]
        state = model.observe(memory.state, turn.observation.answer)  # type: ignore[arg-type]
        chances = shelves.chances(model, state)
        mastery = shelves.mean(chances)
        progress = (mastery - memory.mastery)[memory.stop.concept]
        reward = self.progress_weight * progress - self.smoothness_weight * memory.stride**2
        passed = memory.passed | (mastery >= self.threshold)
        memory = memory.replace(state=state, chances=chances, mastery=mastery, passed=passed)
        # A stop's first exercise was not the decider's choice.
        return memory, {EXERCISE: REWARD_SCALE * reward * (memory.stop.used > 1)}

    def opening(self, fixed: PyTree, targets: Array, unmastered: Array) -> Array:
        """The concepts at which a walk may begin, if any. The sets are `[C]` bool."""
        raise NotImplementedError

    def next_concept(
        self, key: Array, turn: Turn, memory: Walk, moves: Array
    ) -> tuple[Walk, Array, dict[str, Choice]]:
        """The memory, the concept `[]` that is next if the walk `moves`, and who chose it."""
        options, allowed = concept_options(turn, memory), self.candidates(turn, memory)
        choice = self.choose(key, turn, "concept", options, allowed, moves)
        return memory, choice.action, {"concept": choice}

    def candidates(self, turn: Turn, memory: Walk) -> Array:
        """`[C]` bool: from a mastered concept, the next on a shortest route to each target left.

        From an unmastered one, its prerequisites, or itself if it has none.
        """
        fixed, here = turn.params["fixed"], memory.stop.concept
        teachable, unmastered = turn.context.curriculum.teachable, memory.mastery < self.threshold
        wanted = first_nonempty((turn.observation.goal > 0) & teachable, teachable)
        targets = wanted & ~memory.passed

        def onward() -> Array:
            ahead = jnp.zeros_like(targets).at[jnp.asarray(fixed["hops"])[here]].max(targets)
            before = jnp.asarray(fixed["before"])[:, here]
            back = first_nonempty(before, jnp.arange(len(before)) == here)
            return jnp.where(unmastered[here], back, ahead)

        # Episodes in a batch share their step, so the opening's search runs once in each.
        found = jax.lax.cond(
            turn.step == 0, lambda: self.opening(fixed, targets, unmastered), onward
        )
        return first_nonempty(found, wanted)

    def allowance(self, last: Stop, mastery: Array) -> Array:
        """The most exercises `[]` for a concept at `mastery` `[]`, after the `last` stop."""
        spare, lacking = 1 - last.used / last.allowance, self.threshold - mastery
        needed = jnp.round(1 + 2 * lacking / jnp.maximum(spare, 1e-6))
        needed = jnp.where(last.used < last.allowance, needed, last.allowance + 4)
        return jnp.where(lacking > 0, jnp.minimum(needed, self.max_allowance), 1).astype(jnp.int32)

    def play(self, key: Array, params: PyTree, context: Context, practice: Practice) -> Episodes:
        episode = super().play(key, params, context, practice)
        # Divided by the length, so that a return has the size of one gain.
        so_far = REWARD_SCALE * jnp.cumsum(episode.gain) / context.length
        own = {EXERCISE: episode.rewards[EXERCISE]}
        return episode.replace(rewards=dict.fromkeys(episode.rewards, so_far) | own)

    def loss(self, key: Array, params: PyTree, context: Context, episodes: Episodes) -> Array:
        concepts = dict(episodes.choices)
        within = episodes.replace(choices={EXERCISE: concepts.pop(EXERCISE)})
        one_step = Agent.loss(self.replace(gae_lambda=0.0), key, params, context, within)
        return one_step + super().loss(key, params, context, episodes.replace(choices=concepts))


def concept_options(turn: Turn, memory: Walk) -> Options:
    """The usual view by the walker's own tracer, with what the graph says of each concept."""
    shelves, before = turn.params["fixed"]["shelves"], turn.params["fixed"]["before"]
    seen = turn.observation.replace(features=turn.context.models[TRACER].features(memory.state))
    options = turn.replace(observation=seen).options(memory.mastery)
    around = [
        2 * shelves.mean(shelves.difficulty) - 1,
        neighbour_mean(before.T, 2 * memory.mastery - 1),
        neighbour_mean(before, seen.goal / jnp.maximum(seen.goal.max(), 1e-9)),
    ]
    return options.replace(traits=jnp.concatenate([options.traits, jnp.stack(around)]))


def _exercise_options(turn: Turn, memory: Walk, shelf: Shelves) -> Options:
    """The view of one `shelf` `[M]`."""
    stop, filled = memory.stop, shelf.exercises >= 0
    stride = 4 * (shelf.difficulty - memory.difficulty)
    traits = filled * jnp.stack([2 * memory.chances[stop.concept] - 1, stride, jnp.abs(stride)])
    shares = [
        memory.mastery[stop.concept],
        memory.difficulty,
        stop.used / stop.allowance,
        turn.step / turn.context.length,
    ]
    return Options(jnp.concatenate([traits.ravel(), 2 * jnp.array(shares) - 1]), traits)
