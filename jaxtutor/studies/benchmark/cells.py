"""One cell of the benchmark: a method fitted and scored on one view, for each seed."""

import functools
import traceback
from collections.abc import Callable, Mapping
from concurrent.futures import CancelledError, Future
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxtutor import results
from jaxtutor.base import Array, Metrics, PyTree, stack, take
from jaxtutor.benchmark.teaching import teach
from jaxtutor.checkpoint import Arrays, stage_name
from jaxtutor.errors import FitError, UserError
from jaxtutor.learning.sweep import seed_keys, student_chunk, sweep, watched
from jaxtutor.recommenders.base import OBSERVER, Context, Problem, Recommender
from jaxtutor.simulator.classroom import Classroom
from jaxtutor.studies.benchmark.arena import Judge, Purpose, View
from jaxtutor.tracers.ensemble import Ensemble

_MODELS = Purpose.MODELS, 0


class Outcome(NamedTuple):
    """For each seed: `teach`'s results over students, the learning `curves`, and the `cost`."""

    seeds: list[Arrays]  # empty if it failed
    status: str


class Cell:
    """`digest` tells a user's own method from an edit of it."""

    def __init__(self, view: View, name: str, method: Recommender, digest: str = "") -> None:
        self.view, self.name, self.method, self.digest = view, name, method, digest
        self.config, self.store = view.arena.config, view.arena.store
        self.seeds = range(self.config.seed, self.config.seed + self.config.seeds)
        self.tracers = {model: self.config.models[model] for model in (OBSERVER, *method.NEEDS)}
        self.fit_stages = [self._fit_stage(seed) for seed in self.seeds]
        arena = view.arena.stage(self.config.evaluator)
        self.stages = [stage_name("cell", fit, arena, view.condition) for fit in self.fit_stages]
        self.finished = all(map(self.store.holds, self.stages))

    def ask_for_model(self, model: str) -> Future[list[Arrays]]:
        return self.view.models.fit(model, self.tracers[model], _MODELS, self.seeds)

    def start(self) -> Future[Outcome]:
        """Queues the cell after whatever it needs."""
        arena = self.view.arena
        if self.finished:
            return arena.submit(self._guarded, None, {})
        models = {model: self.ask_for_model(model) for model in self.tracers}
        return arena.submit(self._guarded, arena.judge(self.config.evaluator), models)

    def _fit_stage(self, seed: int) -> str:
        config, kind = self.config, type(self.method).__qualname__
        models = [self.view.models.stage(*item, _MODELS, seed) for item in self.tracers.items()]
        protocol = config.length, config.cut, config.rules
        return stage_name("fit", kind, self.method, self.digest, models, *protocol)

    def _guarded(self, judge: Any, models: Mapping[str, Future[list[Arrays]]]) -> Outcome:
        label = f"{self.view.label}: {self.name}"

        def compute(missing: list[int]) -> list[Arrays]:
            shared = [{name: job.result()[i] for name, job in models.items()} for i in missing]
            fits = self.store.get_each(
                [self.fit_stages[i] for i in missing],
                lambda todo: self._fit(
                    [self.seeds[missing[i]] for i in todo], [shared[i] for i in todo]
                ),
            )
            parts = zip(missing, shared, fits, strict=True)
            scored = [self._score(self.seeds[i], own, fit, judge.result()) for i, own, fit in parts]
            cost = scored[0]["cost"]
            results.say(
                f"{label}: fitted in {cost['fit_s']:.0f} s, scored in {cost['infer_s']:.0f} s."
            )
            return scored

        try:
            return Outcome(self.store.get_each(self.stages, compute), "ok")
        except CancelledError:
            raise
        except Exception as error:  # whatever a method does, the others go on
            known = isinstance(error, UserError)
            results.say(f"{label} failed.\n{error if known else traceback.format_exc()}")
            return Outcome([], f"failed: {type(error).__name__}: {error}".splitlines()[0][:300])

    def _fit(self, seeds: list[int], shared: list[Arrays]) -> list[Arrays]:
        runs = seed_keys(Purpose.FIT.key(), seeds), stack([self._members(s) for s in shared])
        with watched() as watch:
            params, curves = sweep(
                self._fresh(_fit), runs, self.method, self.tracers, self.view.problem
            )
        cost = {"seconds": watch.seconds / len(seeds), "peak_mb": watch.peak_mb}
        fits = []
        for place, seed in enumerate(seeds):
            leaves = jax.tree.leaves(take(params, place))
            if any(np.isnan(leaf).any() for leaf in leaves):
                raise FitError(
                    f"seed {seed} gave parameters that are not finite. Lower its learning rate."
                )
            numbered = {str(number): leaf for number, leaf in enumerate(leaves) if leaf.size}
            fits.append({"params": numbered, "curves": take(curves, place), "cost": cost})
        return fits

    def _score(self, seed: int, shared: Arrays, fit: Arrays, judge: Judge) -> Arrays:
        view, members = self.view, self._members(shared)
        context = _with_models(view.problem.context, self.tracers, members)
        room = Classroom(judge.model, context.models[OBSERVER], self.config.rules)
        keys = seed_keys(Purpose.TEACH.key(seed), view.arena.cases.student)
        inputs = self.method, self._params(fit, members), context, room, view.arena.weights
        with watched() as watch:
            tasks = sweep(
                self._fresh(teach),
                (keys, view.pupils(judge)),
                *inputs,
                chunk_size=min(student_chunk() // 4, len(keys)),
                draws=self.config.draws,
            )
        used = [shared[model]["cost"] for model in self.method.NEEDS]
        cost = {
            "fit_s": fit["cost"]["seconds"],
            "shared_s": sum(part["seconds"] for part in used),
            "infer_s": watch.seconds,
            "peak_mb": max(watch.peak_mb, *(part["peak_mb"] for part in (fit["cost"], *used))),
        }
        return {"tasks": tasks, "curves": fit["curves"], "cost": cost}

    def _params(self, fit: Arrays, members: Arrays) -> PyTree:
        """The saved arrays in the method's own structure, which a file cannot hold as code."""
        inputs = Purpose.FIT.key(), members, self.method, self.tracers, self.view.problem
        shapes, structure = jax.tree.flatten(jax.eval_shape(self._fresh(_fit), *inputs)[0])
        return jax.tree.unflatten(
            structure,
            [
                fit["params"][str(number)] if x.size else np.zeros(x.shape, x.dtype)
                for number, x in enumerate(shapes)
            ],
        )

    def _members(self, shared: Arrays) -> Arrays:
        return {model: take(shared[model]["params"], None) for model in self.tracers}

    def _fresh(self, function: Callable) -> Callable:
        # A compiled program may predate an edit to a global that the user's method reads.
        return functools.partial(function) if self.digest else function


def _with_models(context: Context, tracers: PyTree, members: Arrays) -> Context:
    models = {name: Ensemble(tracers[name], members[name], context.curriculum) for name in tracers}
    return context.replace(models=models)


def _fit(
    key: Array, members: Arrays, method: Recommender, tracers: PyTree, problem: Problem
) -> tuple[PyTree, Metrics]:
    return method.fit(key, problem.replace(context=_with_models(problem.context, tracers, members)))
