"""RLTutor (Kubotani et al. 2021): PPO that trains only inside its own model of the student.

The inner model is DAS3H, refitted as the student's answers arrive. Where it gives a concept the
chance `u`, recall is `u + (1 - u) (1 + 0.3 lag) ** -0.8`. A step earns the log recall, averaged
with the task's weights.

Recall is 1 just after any answer, right or wrong. So that reward pays for touching the targets
often, whether or not they are learned, and a lone target is best drilled without its prerequisites.
`delay` asks for recall that much later, which leaves nearly `u` alone when it is long. It is 100
here, and `delay=0` is the paper's reward.

Our interpretations:
- DAS3H is fitted once on the training students, and one policy is trained for all students. Only
  ability is refitted, by its posterior, where the paper takes a penalised squared error.
- The items of the reward are concepts. Time is in minutes, or in answers in a log without times.
- Rewards are measured from the episode's first log recall, which changes no policy's rank.
- The policy is a feed-forward network on the inner model's state, in place of a GRU on the answers.
- GPP's unmastered concepts are those of the inner model.
"""

import jax.numpy as jnp
from flax import struct

from jaxtutor.base import Array, Decision, Interactions, Metrics, PyTree, rate, select, size
from jaxtutor.recommenders.base import Context, Problem, set_concept
from jaxtutor.recommenders.path.agent import Agent
from jaxtutor.recommenders.path.inner_model import InnerModel, Student
from jaxtutor.recommenders.path.player import QUICK, Choice, Episodes, Turn
from jaxtutor.recommenders.path.practice import Practice
from jaxtutor.simulator.classroom import Classroom
from jaxtutor.tracers.ensemble import Ensemble

INNER = "das3h"


class View(struct.PyTreeNode):
    """What the inner model makes of a student. Mastery is kept because it is slow to read."""

    student: Student  # [members, ...]
    mastery: Array  # [C]
    recall: Array  # [C]
    first_recall: Array  # [C] at the episode's start
    goal: Array  # [C] the task's weights, from the first step on

    @property
    def reward(self) -> Array:
        return self.goal @ jnp.log(self.recall / self.first_recall)


class RLTutor(Agent):
    NEEDS = (INNER,)
    SIZES = {
        "quick": (*QUICK, "rounds=40"),
        "paper": (
            *("width=512", "starts=2048", "rounds=100", "episodes=400", "epochs=10"),
            *("optimizer.learning_rate=1e-4", "optimizer.final_share=0"),
        ),
    }

    starts: int = size(1024)
    rounds: int = size(200)
    epochs: int = size(4)
    gamma: float = rate(0.85, high=1.0)
    gae_lambda: float = rate(0.95, high=1.0)
    entropy: float = rate(0.01)
    ability_deviation: float = rate(0.6)  # of its prior; 0 turns refitting off
    fading_rate: float = rate(0.3, low=1e-6)
    fading_power: float = rate(0.8)
    delay: float = rate(100.0)  # added to every lag

    def inner(self, context: Context) -> Ensemble:
        """The inner model, whose states are `Student`s."""
        fitted = context.models[INNER]
        return fitted.replace(tracer=InnerModel(fitted.tracer, self.ability_deviation))

    def recall(self, mastery: Array, lag: Array) -> Array:
        """Of concepts with this `mastery`, `lag` after their latest answer. All are `[...]`."""
        fresh = (1 + self.fading_rate * (lag + self.delay)) ** -self.fading_power
        return jnp.maximum(mastery + (1 - mastery) * fresh, 1e-6)

    def room(self, problem: Problem) -> Classroom:
        inner, rules = self.inner(problem.context), problem.context.rules
        return Classroom(inner, inner, rules.replace(response="sampled", feedback="updated"))

    def set_up(self, key: Array, problem: Problem) -> tuple[PyTree, Practice]:
        params, practice = super().set_up(key, problem)
        # The three are equal and large, so only one is computed and stored.
        students = practice.memories.student
        return params, practice.replace(states=students, beliefs=students)

    def gather(
        self, key: Array, params: PyTree, context: Context, practice: Practice
    ) -> tuple[Episodes, Metrics]:
        """Adds a step's mean `reward`, since it is not the `gain` that this method pursues."""
        episodes, metrics = super().gather(key, params, context, practice)
        return episodes, metrics | {"reward": episodes.rewards["concept"].mean()}

    def remember(self, fixed: PyTree, context: Context, history: Interactions) -> View:
        return self._view(context, self.inner(context).after(history))

    def act(self, key: Array, turn: Turn, memory: View) -> tuple[View, Decision, dict[str, Choice]]:
        goal = turn.observation.task.weights(memory.mastery, turn.context.rules.threshold)
        view = memory.replace(goal=select(turn.step == 0, goal, memory.goal))
        features = jnp.append(self.inner(turn.context).features(view.student), view.reward)
        seen = turn.observation.replace(features=features, mastery=view.mastery, goal=view.goal)
        options = turn.replace(observation=seen).options()
        owed = -jnp.log(view.recall) * view.goal / jnp.maximum(view.goal.max(), 1e-9)
        options = options.replace(traits=jnp.vstack([options.traits, owed]))
        choice = self.choose(key, turn, "concept", options, self.allowed(turn))
        return view, set_concept(choice.action, choice.log_probs), {"concept": choice}

    def observe(self, turn: Turn, memory: View, gain: Array) -> tuple[View, dict[str, Array]]:
        answer: PyTree = turn.observation.answer
        view = self._view(turn.context, self.inner(turn.context).observe(memory.student, answer))
        view = view.replace(first_recall=memory.first_recall, goal=memory.goal)
        return view, {"concept": view.reward}

    def _view(self, context: Context, student: Student) -> View:
        mastery = self.inner(context).mastery(student).mean(0)
        recall = self.recall(mastery, student.lag[0])
        return View(student, mastery, recall, recall, jnp.zeros_like(mastery))
