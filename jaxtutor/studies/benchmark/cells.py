"""The benchmark's cell: a fitted method teaches in each evaluator."""

from collections.abc import Callable, Sequence

from jaxtutor.base import PyTree
from jaxtutor.benchmark.teaching import teach
from jaxtutor.checkpoint import Arrays, stage_name
from jaxtutor.errors import UserError
from jaxtutor.learning.sweep import seed_keys, student_chunk, sweep
from jaxtutor.recommenders.base import OBSERVER, Context, Recommender
from jaxtutor.simulator.classroom import Classroom
from jaxtutor.studies.benchmark.arena import View
from jaxtutor.studies.benchmark.config import Evaluator
from jaxtutor.studies.methods.cell import Cell, Outcome, start_all
from jaxtutor.studies.methods.fit import Run
from jaxtutor.studies.methods.models import Purpose


class Teaching(Cell):
    """Its score is `teach`'s `tasks`, over students."""

    def __init__(
        self,
        view: View,
        name: str,
        runs: Sequence[Run],
        evaluators: Sequence[Evaluator],
        digest: str = "",
    ) -> None:
        self.view, self.evaluators, self.config = view, evaluators, view.arena.config
        protocol = self.config.length, self.config.cut, self.config.rules
        scorings = [stage_name(view.condition, view.arena.stage(one)) for one in evaluators]
        # Only path-level methods train for a task.
        weights = view.arena.weights if runs[0].method.KIND == "path" else None
        super().__init__(view, name, runs, digest, protocol, scorings, weights)

    def prepare(self) -> None:
        self._judges = [self.view.arena.judge(evaluator) for evaluator in self.evaluators]

    def score(
        self, which: int, seed: int, method: Recommender, params: PyTree, context: Context
    ) -> Callable[[], Arrays]:
        arena, judge = self.view.arena, self._judges[which].result()
        room = Classroom(judge.model, context.models[OBSERVER], self.config.rules)
        keys = seed_keys(Purpose.TEACH.key(seed), arena.cases.student)
        inputs = (keys, self.view.pupils(judge)), method, params, context, room, arena.weights
        # Each student has several tasks and draws, and a look-ahead many futures of each.
        chunk = 1 if method.KIND == "privileged" else min(student_chunk() // 4, len(keys))

        def work() -> Arrays:
            tasks = sweep(self.version(teach), *inputs, chunk_size=chunk, draws=self.config.draws)
            for task in tasks.values():
                if not task["valid"].all():
                    raise UserError("It set an exercise that no training student met, or none.")
                if any(x.shape != task["exercise"].shape for x in task.get("reasons", {}).values()):
                    raise UserError(
                        "Each of a ranking's reasons must hold one number for each exercise."
                    )
            return {"tasks": tasks}

        return work


def run_all(cells: Sequence[Teaching]) -> list[dict[Evaluator, Outcome]]:
    """Each cell's outcome with each of its evaluators."""
    waiting = [cell for cell in cells if not cell.finished]
    judges = [cell.view.arena.judge(cell.evaluators[0]) for cell in waiting[:1]]
    jobs = start_all(cells, list(cells[0].config.models) if cells else [])
    for judge in judges:
        judge.result()  # without it no cell can succeed, so its failure ends the run
    return [
        dict(zip(cell.evaluators, job.result(), strict=True))
        for cell, job in zip(cells, jobs, strict=True)
    ]
