"""GEHRL (Li et al. 2023): one decider sets sub-goals, and another teaches towards them.

A path is cut into segments of at most `max(N // 4, 3)` steps. The high level opens each with any
concept as its sub-goal, and earns the episode's gain at the end. The low level sees the sub-goal's
node2vec vector, and chooses among the concepts nearest to it. A segment's last step is the
sub-goal itself, as a test. A segment succeeds, and ends, when that test is passed, the observer
puts the sub-goal above `mastered`, or it puts every target at the task's threshold. The low level
then earns `alpha` for success plus `beta` times the episode's gain.

Ours: node2vec is the closed form at p = q = 1, on the prerequisite graph. The selector keeps a
share of the concepts, so that it selects in a small curriculum too. A segment is a whole episode
for the low level. Both levels learn by PPO, where the paper's low level is a plain actor-critic.
The shared observer is not trained further. The warm-up on random sub-goals and the selector by
prerequisite tree, both optional, are left out.
"""

import jax
import jax.numpy as jnp
from flax import struct

from jaxtutor.base import Array, Decision, Interactions, PyTree, rate, size
from jaxtutor.kernels.embedding import nearest, node2vec
from jaxtutor.nets.heads import Options
from jaxtutor.recommenders.base import Context, Problem, set_concept
from jaxtutor.recommenders.path.agent import Agent
from jaxtutor.recommenders.path.player import PAPER, QUICK, Choice, Episodes, Turn
from jaxtutor.recommenders.path.practice import Practice


class Segment(struct.PyTreeNode):
    subgoal: Array  # []
    used: Array  # [] its steps so far; 0 once it has ended


class Earned(struct.PyTreeNode):
    """A level's rewards and the discount after each step, both `[N]`."""

    reward: Array
    discount: Array


def longest_segment(context: Context) -> int:
    return max(context.length // 4, 3)


class GEHRL(Agent):
    SIZES = {"quick": (*QUICK, "rounds=50"), "paper": (*PAPER, "epochs=5")}

    rounds: int = size(400)
    epochs: int = size(3)
    gae_lambda: float = rate(0.95, high=1.0)
    entropy: float = rate(0.01)  # more would drown a reward that comes once a path
    dimensions: int = size(32)  # of a concept's vector
    near: float = rate(0.6, high=1.0)  # the share of teachable concepts that the selector keeps
    mastered: float = rate(0.9, high=1.0)
    alpha: float = rate(1.0)
    beta: float = rate(1.0)

    def prepare(self, key: Array, problem: Problem) -> PyTree:
        teachable = problem.context.curriculum.teachable
        vectors = node2vec(problem.context.prerequisites, self.dimensions)
        count = jnp.maximum(jnp.round(self.near * teachable.sum()), 1)
        return {"vectors": vectors, "near": nearest(vectors, teachable, count)}

    def remember(self, fixed: PyTree, context: Context, history: Interactions) -> Segment:
        return Segment(jnp.int32(0), jnp.int32(0))

    def act(
        self, key: Array, turn: Turn, memory: Segment
    ) -> tuple[Segment, Decision, dict[str, Choice]]:
        keys, options, fixed = jax.random.split(key), turn.options(), turn.params["fixed"]
        opens, left = memory.used == 0, longest_segment(turn.context) - 1 - memory.used
        high = self.choose(keys[0], turn, "subgoal", options, self.allowed(turn), opens)
        subgoal = jnp.where(opens, high.action, memory.subgoal)

        belief = 2 * turn.observation.mastery[subgoal] - 1
        aimed = Options(
            jnp.concatenate([options.state, fixed["vectors"][subgoal], jnp.array([belief, left])]),
            jnp.vstack([options.traits, jax.nn.one_hot(subgoal, len(high.allowed))]),
        )
        low = self.choose(keys[1], turn, "concept", aimed, fixed["near"][subgoal], left > 0)
        decision = set_concept(jnp.where(low.acted, low.action, subgoal), low.log_probs)
        return Segment(subgoal, memory.used + 1), decision, {"subgoal": high, "concept": low}

    def observe(self, turn: Turn, memory: Segment, gain: Array) -> tuple[Segment, dict[str, Array]]:
        seen, tested = turn.observation, memory.used == longest_segment(turn.context)
        wanted, passed = seen.goal > 0, seen.mastery >= turn.context.rules.threshold
        success = (
            (tested & seen.correct)
            | (seen.mastery[memory.subgoal] > self.mastered)
            | (wanted.any() & jnp.all(passed | ~wanted))
        )
        used = jnp.where(success | tested, 0, memory.used)
        return memory.replace(used=used), {"concept": self.alpha * success}

    def play(self, key: Array, params: PyTree, context: Context, practice: Practice) -> Episodes:
        # Both levels earn the episode's gain, which is not known until it is over.
        episode = super().play(key, params, context, practice)
        gain, last = episode.gain.sum(), jnp.arange(context.length) == context.length - 1
        ends = jnp.append(episode.choices["subgoal"].acted[1:], True)
        high = Earned(gain * last, jnp.where(ends, self.gamma, 1))
        low = Earned(episode.rewards["concept"] + self.beta * gain * ends, self.gamma * ~ends)
        return episode.replace(rewards={"subgoal": high, "concept": low})

    def returns(self, choice: Choice, rewards: Earned, discount: Array = None) -> Array:
        return super().returns(choice, rewards.reward, rewards.discount)
