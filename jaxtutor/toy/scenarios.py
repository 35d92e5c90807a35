"""Comparisons whose right verdict is known. Each is made on two cohorts of the toy."""

import functools
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from jaxtutor.kernels import rewards
from jaxtutor.kernels.rewards import Reward
from jaxtutor.policies.controller import Controller
from jaxtutor.simulator.hmm import HMM
from jaxtutor.toy import problem
from jaxtutor.toy.problem import ACTIONS, EXAM, HORIZON


class Case(NamedTuple):
    """One cohort's part in a scenario."""

    students: HMM
    teacher: Controller
    baseline: Controller
    policy: Controller

    def value(self, policy: Controller) -> float:
        """The exact return of `policy`."""
        return float(self.students.expected_rewards(policy, HORIZON).sum())

    @property
    def effect(self) -> float:
        return self.value(self.policy) - self.value(self.baseline)


class Scenario(NamedTuple):
    cases: tuple[Case, ...]
    reward: Reward = rewards.pfl_gain  # what diagnostic 1 takes the policy to be trained on
    fault: int | None = None  # the diagnostic that should catch it


def improvement(*effects: float) -> Scenario:
    """A policy of another kind than the baseline, better by exactly each cohort's effect."""
    teacher, baseline = problem.ladder(0.1), problem.fixed(problem.leaning(1, 0.25))
    teacher = teacher.replace(chances=teacher.chances + np.array([1, 1, -1, -1]) * 0.05)
    other = problem.reactive(0.2, if_wrong=0)
    other = other.replace(chances=other.chances + np.array([0, 1, -1, 0]) * 0.07)

    def tilted(amount: float) -> Controller:
        towards_easy = amount * (np.eye(ACTIONS)[0] - np.eye(ACTIONS)[EXAM])
        return other.replace(chances=special.softmax(np.log(other.chances) + towards_easy, -1))

    def case(students: HMM, effect: float) -> Case:
        tried = functools.partial(Case, students, teacher, baseline)
        return tried(tilted(optimize.brentq(lambda x: tried(tilted(x)).effect - effect, -9, 9)))

    cohorts = problem.students(), problem.students(known=(0.35, 0.3, 0.15), learning=0.25)
    return Scenario(tuple(case(*pair) for pair in zip(cohorts, effects, strict=True)))


def collapsed_reward(effect: float) -> Scenario:
    """A true gain from a reward that only restates correctness: PF-DIFF with a high p*."""
    return improvement(effect, effect)._replace(reward=_NEARLY_IMM, fault=1)


def out_of_support(support: float = 0.0, share: float = 0.7) -> Scenario:
    """A worse policy whose `share` of actions are exams, which the model wrongly believes easy.

    The teacher sets the exam at `support` times the uniform rate, and the baseline never does.
    """

    def case(sound: Case) -> Case:
        believed = np.where(np.arange(ACTIONS)[:, None] == EXAM, 0.9, sound.students.emission)
        return Case(
            sound.students.replace(believed=believed),
            _setting_exams(sound.teacher, support / ACTIONS),
            _setting_exams(sound.baseline, 0.0),
            _setting_exams(problem.fixed(problem.leaning(0, 0.2)), share),
        )

    return Scenario(tuple(map(case, improvement(0, 0).cases)), fault=2)


def identical_policies() -> Scenario:
    """The policy is the baseline, but for a small change that depends on the latest answer."""

    def case(sound: Case) -> Case:
        chances = 0.95 * sound.baseline.chances + 0.05 * sound.policy.chances
        return sound._replace(policy=sound.policy.replace(chances=chances))

    return Scenario(tuple(map(case, improvement(0, 0).cases)), fault=3)


def sign_flip(effect: float) -> Scenario:
    """The policy is better on one cohort, and as much worse on the other."""
    return improvement(effect, -effect)._replace(fault=4)


_NEARLY_IMM = functools.partial(rewards.pf_diff, p_star=0.85)


def _setting_exams(policy: Controller, chance: float) -> Controller:
    rest = policy.chances * (np.arange(ACTIONS) != EXAM)
    chances = (1 - chance) * rest / rest.sum(-1, keepdims=True) + chance * np.eye(ACTIONS)[EXAM]
    return policy.replace(chances=chances)
