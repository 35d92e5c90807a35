"""The toy's students and policies.

Three skills, each known or not, make 8 hidden states. Actions 0 to 2 practise one skill, which is
learned slowly until the one before it is known. Action 3 is an exam that needs all three.
"""

import itertools

import numpy as np

from jaxtutor.policies.controller import Controller
from jaxtutor.simulator.hmm import HMM

SKILLS, ACTIONS, EXAM, HORIZON = 3, 4, 3, 10
MEMORIES = 4  # every policy has as many, so that one compiled program serves them all
_GUESS, _MASTERED = np.array([0.45, 0.2, 0.1, 0.02]), np.array([0.95, 0.9, 0.85, 0.8])


def students(
    known: tuple[float, ...] = (0.5, 0.25, 0.1), learning: float = 0.35, forgetting: float = 0.05
) -> HMM:
    """A cohort that starts out knowing each skill with the chances `known`."""
    skills = np.array(list(itertools.product((False, True), repeat=SKILLS)))  # [S, 3]

    def distribution(chances: np.ndarray) -> np.ndarray:
        """From independent skills `[..., 3]` to states `[..., S]`."""
        return np.where(skills, chances[..., None, :], 1 - chances[..., None, :]).prod(-1)

    practised = np.eye(ACTIONS, SKILLS, dtype=bool)[:, None]  # [A, 1, 3]
    ready = np.pad(skills[:, :-1], [(0, 0), (1, 0)], constant_values=True)
    learned = practised * learning * np.where(ready, 1, 0.2)
    after = np.where(skills, np.where(practised, 1, 1 - forgetting), learned)
    able = np.vstack([skills.T, skills.all(1)])
    emission = np.where(able, _MASTERED[:, None], _GUESS[:, None])
    return HMM(distribution(np.array(known)), distribution(after), emission, emission)


def fixed(chances: np.ndarray | tuple[float, ...]) -> Controller:
    """The policy that always draws from `chances` `[A]`."""
    return Controller(np.tile(chances, (MEMORIES, 1)), np.zeros((MEMORIES, ACTIONS, 2), np.int32))


def leaning(action: int | np.ndarray, lean: float) -> np.ndarray:
    """Chances `[..., A]` that take `action` with probability `lean`, and else any action."""
    return lean * np.eye(ACTIONS)[action] + (1 - lean) / ACTIONS


def ladder(lean: float) -> Controller:
    """Leans to one skill until it has had two right answers on it, and then to the next.

    Its choice depends on the whole history, not on the latest answer.
    """
    memory = np.arange(MEMORIES)
    skill = memory // 2
    moves = np.tile(memory[:, None, None], (1, ACTIONS, 2)).astype(np.int32)
    moves[memory, skill, 1] = np.minimum(memory + 1, MEMORIES - 1)
    return Controller(leaning(skill, lean), moves)


def reactive(lean: float, if_wrong: int) -> Controller:
    """Leans to the exam after a right answer, and otherwise to the skill `if_wrong`."""
    moves = np.tile(np.arange(2, dtype=np.int32), (MEMORIES, ACTIONS, 1))
    return Controller(leaning(np.resize([if_wrong, EXAM], MEMORIES), lean), moves)


def policies() -> dict[str, Controller]:
    """Five policies to rank, from best to worst. The uniform one makes the log."""
    return {
        "easiest": fixed(leaning(0, 0.45)),
        "ladder": ladder(0.4),
        "uniform": fixed(leaning(0, 0.0)),
        "reactive": reactive(0.35, if_wrong=2),
        "exam": fixed(leaning(EXAM, 0.4)),
    }
