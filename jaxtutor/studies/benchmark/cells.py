"""One cell of the benchmark: a method fitted and scored on one view, for each seed or trial."""

import functools
import traceback
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, Future
from typing import NamedTuple

import jax
import numpy as np

from jaxtutor import results, settings
from jaxtutor.base import Array, Metrics, PyTree, stack, take
from jaxtutor.benchmark.teaching import teach
from jaxtutor.checkpoint import Arrays, stage_name
from jaxtutor.errors import FitError, UserError
from jaxtutor.learning.sweep import seed_keys, student_chunk, sweep, watched
from jaxtutor.recommenders.base import OBSERVER, Context, Problem, Recommender
from jaxtutor.simulator.classroom import Classroom
from jaxtutor.studies.benchmark.arena import Judge, Purpose, View
from jaxtutor.studies.benchmark.config import Config, Evaluator
from jaxtutor.tracers.base import Trainable
from jaxtutor.tracers.ensemble import Ensemble

_MODELS = Purpose.MODELS, 0


class Run(NamedTuple):
    """One fit. The runs of a cell differ in nothing that sets a shape, so they can be vmapped."""

    method: Recommender
    tracers: dict[str, Trainable]  # the shared models that it is given
    seed: int

    @classmethod
    def of(cls, config: Config, name: str, seed: int) -> "Run":
        method = config.methods_run[name]
        return cls(
            method, {model: config.models[model] for model in (OBSERVER, *method.NEEDS)}, seed
        )


class Outcome(NamedTuple):
    """For each run: `teach`'s `tasks` over students, the learning `curves`, and the `cost`."""

    runs: list[Arrays]  # empty if the cell failed
    status: str


class Cell:
    """`digest` tells a user's own method from an edit of it."""

    def __init__(
        self,
        view: View,
        name: str,
        runs: Sequence[Run],
        evaluators: Sequence[Evaluator],
        digest: str = "",
    ) -> None:
        self.view, self.name, self.runs, self.evaluators, self.digest = (
            view,
            name,
            runs,
            evaluators,
            digest,
        )
        self.config, self.store = view.arena.config, view.arena.store
        # Only path-level methods train for a task.
        self.weights = view.arena.weights if runs[0].method.KIND == "path" else None
        self.fit_stages = [self._fit_stage(run) for run in runs]
        self.stages = [
            [
                stage_name("cell", fit, view.arena.stage(evaluator), view.condition)
                for fit in self.fit_stages
            ]
            for evaluator in evaluators
        ]
        self.finished = all(self.store.holds(stage) for stages in self.stages for stage in stages)
        self._shapes: PyTree = None

    def ask_for(self, model: str) -> list[Future[list[Arrays]]]:
        """Queues a shared model: one job for all seeds, or one for each trial."""
        fit, tracers = self.view.models.fit, [run.tracers[model] for run in self.runs]
        if all(tracer == tracers[0] for tracer in tracers):
            return [fit(model, tracers[0], _MODELS, [run.seed for run in self.runs])]
        return [fit(model, run.tracers[model], _MODELS, [run.seed]) for run in self.runs]

    def start(self) -> Future[list[Outcome]]:
        """Queues the cell after whatever it needs. It gives an outcome for each evaluator."""
        if not self.finished:
            self._models = {model: self.ask_for(model) for model in self.runs[0].tracers}
            self._judges = [self.view.arena.judge(evaluator) for evaluator in self.evaluators]
        return self.view.arena.submit(self._outcomes)

    def _fit_stage(self, run: Run) -> str:
        config, kind = self.config, type(run.method).__qualname__
        models = [self.view.models.stage(*item, _MODELS, run.seed) for item in run.tracers.items()]
        protocol = config.length, config.cut, config.rules, np.array(self.weights).tolist()
        # A user's settings may be arrays or functions, and their digest covers them.
        own = {
            name: x
            for name, x in settings.flatten(run.method).items()
            if isinstance(x, str | int | float)
        }
        return stage_name("fit", kind, own, self.digest, models, *protocol)

    def _outcomes(self) -> list[Outcome]:
        label, outcomes = f"{self.view.label}: {self.name}", []
        fits = functools.cache(lambda: self.store.get_each(self.fit_stages, self._fit))

        def score(which: int, missing: list[int]) -> list[Arrays]:
            return [self._score(i, fits()[i], self._judges[which].result()) for i in missing]

        try:
            for which, stages in enumerate(self.stages):
                outcomes.append(
                    Outcome(self.store.get_each(stages, functools.partial(score, which)), "ok")
                )
        except CancelledError:
            raise
        except Exception as error:  # whatever a method does, the others go on
            cause = error if isinstance(error, UserError) else traceback.format_exc()
            results.say(f"{label} failed.\n{cause}")
            status = f"failed: {type(error).__name__}: {error}".splitlines()[0][:300]
            return outcomes + [Outcome([], status)] * (len(self.stages) - len(outcomes))
        if not self.finished:
            cost = outcomes[0].runs[0]["cost"]
            results.say(
                f"{label}: fitted in {cost['fit_s']:.0f} s, scored in {cost['infer_s']:.0f} s."
            )
        return outcomes

    def _shared(self, place: int) -> Arrays:
        """Each shared model's `params` and `cost`, for one run."""
        return {
            name: [saved for job in jobs for saved in job.result()][place]
            for name, jobs in self._models.items()
        }

    def _inputs(self, place: int) -> tuple[Recommender, PyTree, Arrays]:
        run = self.runs[place]
        return (
            run.method,
            run.tracers,
            {name: take(saved["params"], None) for name, saved in self._shared(place).items()},
        )

    def _fit(self, places: list[int]) -> list[Arrays]:
        seeds = [self.runs[place].seed for place in places]
        runs = (
            seed_keys(Purpose.FIT.key(), seeds),
            *stack([self._inputs(place) for place in places]),
        )
        with watched() as watch:
            fitted = sweep(
                _version(_fit, self.digest), runs, self.view.problem.replace(weights=self.weights)
            )
        cost, fits = {"seconds": watch.seconds / len(seeds), "peak_mb": watch.peak_mb}, []
        for row, seed in enumerate(seeds):
            self._shapes, curves = take(fitted, row)
            leaves = jax.tree.leaves(self._shapes)
            if any(np.isnan(leaf).any() for leaf in leaves):
                raise FitError(
                    f"The parameters of seed {seed} are not finite. Lower the learning rate."
                )
            numbered = {str(number): leaf for number, leaf in enumerate(leaves) if leaf.size}
            fits.append(
                {
                    "params": numbered,
                    "curves": jax.tree.map(
                        np.ravel, {name: x for name, x in curves.items() if x.size}
                    ),
                    "cost": cost,
                }
            )
        return fits

    def _score(self, place: int, fit: Arrays, judge: Judge) -> Arrays:
        view, (method, tracers, members) = self.view, self._inputs(place)
        context = _with_models(view.problem.context, tracers, members)
        room = Classroom(judge.model, context.models[OBSERVER], self.config.rules)
        keys = seed_keys(Purpose.TEACH.key(self.runs[place].seed), view.arena.cases.student)
        inputs = method, self._params(place, fit), context, room, view.arena.weights
        # Each student has several tasks and draws, and a look-ahead many futures of each.
        chunk = 1 if method.KIND == "privileged" else min(student_chunk() // 4, len(keys))
        with watched() as watch:
            pupils = keys, view.pupils(judge)
            tasks = sweep(
                _version(teach, self.digest),
                pupils,
                *inputs,
                chunk_size=chunk,
                draws=self.config.draws,
            )
        if not all(task["valid"].all() for task in tasks.values()):
            raise UserError("It set an exercise that no training student met, or none.")
        if any(
            x.shape != task["exercise"].shape
            for task in tasks.values()
            for x in task.get("reasons", {}).values()
        ):
            raise UserError("Each of a ranking's reasons must hold one number for each exercise.")
        models = {model: saved["cost"] for model, saved in self._shared(place).items()}
        used = [models[model] for model in method.NEEDS]
        cost = {
            "fit_s": fit["cost"]["seconds"],
            "shared_s": sum(part["seconds"] for part in used),
            "infer_s": watch.seconds,
            "peak_mb": max(watch.peak_mb, *(part["peak_mb"] for part in (fit["cost"], *used))),
        }
        return {"tasks": tasks, "curves": fit["curves"], "cost": cost, "models": models}

    def _params(self, place: int, fit: Arrays) -> PyTree:
        """The saved arrays in the method's own structure, which a file cannot hold as code."""
        if self._shapes is None:
            inputs = Purpose.FIT.key(), *self._inputs(place), self.view.problem
            self._shapes = jax.eval_shape(_version(_fit, self.digest), *inputs)[0]
        shapes, structure = jax.tree.flatten(self._shapes)
        saved = {str(i): x.shape for i, x in enumerate(shapes) if x.size}
        if saved != {number: x.shape for number, x in fit["params"].items()}:
            raise UserError("Its saved fit is of other code. Choose another --out.")
        leaves = (
            fit["params"][str(i)] if x.size else np.zeros(x.shape, x.dtype)
            for i, x in enumerate(shapes)
        )
        return jax.tree.unflatten(structure, leaves)


def run_all(cells: Sequence[Cell]) -> list[list[Outcome]]:
    """The cells' outcomes. Models are queued first, so that no device idles while one is fitted."""
    waiting = [cell for cell in cells if not cell.finished]
    judges = [cell.view.arena.judge(cell.evaluators[0]) for cell in waiting[:1]]
    for model in cells[0].config.models if cells else ():
        for cell in waiting:
            if model in cell.runs[0].tracers:
                cell.ask_for(model)
    jobs = [cell.start() for cell in cells]
    for judge in judges:
        judge.result()  # without it no cell can succeed, so its failure ends the run
    return [job.result() for job in jobs]


@functools.cache
def _version(function: Callable, digest: str) -> Callable:
    # A compiled program may predate an edit to a global that the user's method reads.
    return functools.partial(function)


def _with_models(context: Context, tracers: PyTree, members: Arrays) -> Context:
    models = {name: Ensemble(tracers[name], members[name], context.curriculum) for name in tracers}
    return context.replace(models=models)


def _fit(
    key: Array, method: Recommender, tracers: PyTree, members: Arrays, problem: Problem
) -> tuple[PyTree, Metrics]:
    return method.fit(key, problem.replace(context=_with_models(problem.context, tracers, members)))
