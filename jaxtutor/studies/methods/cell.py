"""One cell of a study: a method fitted and scored on one log, for each seed or trial."""

import functools
import traceback
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future
from typing import Any, NamedTuple, Protocol

import jax
import numpy as np
import pandas as pd

from jaxtutor import results, settings, testing
from jaxtutor.base import Array, Metrics, PyTree, stack, take
from jaxtutor.checkpoint import Arrays, array_digest, program_digest, stage_name
from jaxtutor.data.dataset import Dataset
from jaxtutor.errors import FitError, UserError
from jaxtutor.learning.sweep import seed_keys, sweep, watched
from jaxtutor.recommenders.base import Context, Problem, Recommender
from jaxtutor.simulator.classroom import Rules
from jaxtutor.studies.methods.config import MethodStudy
from jaxtutor.studies.methods.models import Models, Purpose
from jaxtutor.tracers.base import Trainable
from jaxtutor.tracers.ensemble import Ensemble

_MODELS = Purpose.MODELS, 0
POINTS = 50  # of a learning curve


class Run(NamedTuple):
    """One fit. The runs of a cell differ in nothing that sets a shape, so they can be vmapped."""

    method: Recommender
    tracers: dict[str, Trainable]  # the shared models that it is given
    seed: int

    @classmethod
    def of(cls, config: MethodStudy, name: str, seed: int) -> "Run":
        method = config.methods_run[name]
        needs = *config.ALWAYS_SHARED, *method.NEEDS
        return cls(method, {model: config.models[model] for model in needs}, seed)


class Outcome(NamedTuple):
    """For each run: what `Cell.score` gave, the learning `curves`, and the `cost`."""

    runs: list[Arrays]  # empty if the cell failed
    status: str

    def curves(self, first_seed: int) -> Iterator[dict[str, Any]]:
        """The columns of each learning curve, averaged down to a few points."""
        for seed, saved in enumerate(self.runs, first_seed):
            for curve, values in saved["curves"].items():
                pieces = np.array_split(values, min(len(values), POINTS))
                progress = np.cumsum([len(piece) for piece in pieces]) / len(values)
                means = [piece.mean() for piece in pieces]
                yield {"seed": seed, "curve": curve, "progress": progress, "value": means}

    def cost(self) -> dict[str, float]:
        """The mean over runs. `train_s` includes `shared_s`."""
        cost = pd.DataFrame([run["cost"] for run in self.runs], dtype=float).mean()
        rest = {name: cost[name] for name in ("shared_s", "infer_s", "peak_mb")}
        return {"train_s": cost.fit_s + cost.shared_s, **rest}


class Material(Protocol):
    """What methods are fitted on."""

    label: str
    models: Models
    text: np.ndarray | None

    @property
    def problem(self) -> Problem:
        """Without the shared models, which differ by seed."""


class Cell:
    """A study's subclass says how a fitted method is scored.

    `digest` tells a user's own method from an edit of it. `protocol` holds the settings behind the
    problem, and each of `scorings` all that one score depends on besides the fit.
    """

    def __init__(
        self,
        material: Material,
        name: str,
        runs: Sequence[Run],
        digest: str,
        protocol: Sequence[Any],
        scorings: Sequence[str],
        weights: np.ndarray | None = None,
    ) -> None:
        self.material, self.name, self.runs, self.digest = material, name, runs, digest
        self.store, self.label = material.models.store, f"{material.label}: {name}"
        text = material.text if runs[0].method.READS_TEXT else None
        self.given = {"weights": weights, "text": text}
        self.fit_stages = [self._fit_stage(run, protocol) for run in runs]
        fits = list(zip(self.fit_stages, (_plain(run.method) for run in runs), strict=True))
        self.stages = [[stage_name("cell", *fit, scoring) for fit in fits] for scoring in scorings]
        self.finished = all(self.store.holds(stage) for stages in self.stages for stage in stages)
        self._shapes: PyTree = None

    def prepare(self) -> None:
        """Queues whatever `score` will wait for."""

    def score(
        self, which: int, seed: int, method: Recommender, params: PyTree, context: Context
    ) -> Callable[[], Arrays]:
        """The work of scoring number `which`, once all that it waits for is ready. It is timed."""
        raise NotImplementedError

    def version(self, function: Callable) -> Callable:
        """`function` for `sweep`, compiled anew after an edit to the user's method."""
        return _version(function, self.digest)

    def ask_for(self, model: str) -> list[Future[list[Arrays]]]:
        """Queues a shared model: one job for all seeds, or one for each trial."""
        fit, tracers = self.material.models.fit, [run.tracers[model] for run in self.runs]
        if all(tracer == tracers[0] for tracer in tracers):
            return [fit(model, tracers[0], _MODELS, [run.seed for run in self.runs])]
        return [fit(model, run.tracers[model], _MODELS, [run.seed]) for run in self.runs]

    def start(self) -> Future[list[Outcome]]:
        """Queues the cell after whatever it needs. It gives an outcome for each scoring."""
        if not self.finished:
            self._models = {model: self.ask_for(model) for model in self.runs[0].tracers}
            self.prepare()
        return self.material.models.submit(self._outcomes)

    def _fit_stage(self, run: Run, protocol: Sequence[Any]) -> str:
        shared, method = self.material.models, run.method
        models = [shared.stage(*item, _MODELS, run.seed) for item in run.tracers.items()]
        own = {name: x for name, x in _plain(method).items() if name not in method.UNTRAINED}
        data = shared.dataset.fingerprint, shared.fold, *map(array_digest, self.given.values())
        kind = type(method).__qualname__
        return stage_name("fit", kind, own, self.digest, run.seed, models, data, *protocol)

    def _outcomes(self) -> list[Outcome]:
        outcomes = []
        fits = functools.cache(lambda: self.store.get_each(self.fit_stages, self._fit))

        def score(which: int, missing: list[int]) -> list[Arrays]:
            return [self._score(which, place, fits()[place]) for place in missing]

        try:
            for which, stages in enumerate(self.stages):
                saved = self.store.get_each(stages, functools.partial(score, which))
                outcomes.append(Outcome(saved, "ok"))
        except CancelledError:
            raise
        except Exception as error:  # whatever a method does, the others go on
            cause = error if isinstance(error, UserError) else traceback.format_exc()
            results.say(f"{self.label} failed.\n{cause}")
            status = f"failed: {type(error).__name__}: {error}".splitlines()[0][:300]
            return outcomes + [Outcome([], status)] * (len(self.stages) - len(outcomes))
        if not self.finished:
            cost = outcomes[0].runs[0]["cost"]
            results.say(
                f"{self.label}: fitted in {cost['fit_s']:.0f} s, scored in {cost['infer_s']:.0f} s."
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
            fitted = sweep(self.version(_fit), runs, self.material.problem.replace(**self.given))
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

    def _score(self, which: int, place: int, fit: Arrays) -> Arrays:
        method, tracers, members = self._inputs(place)
        context = _with_models(self.material.problem.context, tracers, members)
        work = self.score(which, self.runs[place].seed, method, self._params(place, fit), context)
        with watched() as watch:
            scores = work()
        models = {model: saved["cost"] for model, saved in self._shared(place).items()}
        used = [models[model] for model in method.NEEDS]
        cost = {
            "fit_s": fit["cost"]["seconds"],
            "shared_s": sum(part["seconds"] for part in used),
            "infer_s": watch.seconds,
            "peak_mb": max(watch.peak_mb, *(part["peak_mb"] for part in (fit["cost"], *used))),
        }
        return scores | {"curves": fit["curves"], "cost": cost, "models": models}

    def _params(self, place: int, fit: Arrays) -> PyTree:
        """The saved arrays in the method's own structure, which a file cannot hold as code."""
        if self._shapes is None:
            inputs = (
                Purpose.FIT.key(),
                *self._inputs(place),
                self.material.problem.replace(**self.given),
            )
            self._shapes = jax.eval_shape(self.version(_fit), *inputs)[0]
        shapes, structure = jax.tree.flatten(self._shapes)
        saved = {str(i): x.shape for i, x in enumerate(shapes) if x.size}
        if saved != {number: x.shape for number, x in fit["params"].items()}:
            raise UserError("Its saved fit is of other code. Choose another --out.")
        leaves = (
            fit["params"][str(i)] if x.size else np.zeros(x.shape, x.dtype)
            for i, x in enumerate(shapes)
        )
        return jax.tree.unflatten(structure, leaves)


def start_all(cells: Sequence[Cell], models: Sequence[str]) -> list[Future[list[Outcome]]]:
    """Queues the cells after their `models`, so that no device idles while one is fitted."""
    for model in models:
        for cell in cells:
            if not cell.finished and model in cell.runs[0].tracers:
                cell.ask_for(model)
    return [cell.start() for cell in cells]


def digests(
    config: MethodStudy, datasets: Sequence[Dataset], rules: Rules, weighted: bool
) -> dict[str, str]:
    """A hash of what each of the user's methods computes, so that editing one redoes its cells."""

    def digest(method: Recommender) -> str:
        try:
            return "".join(
                program_digest(functools.partial(testing.trial, method, rules, timed, weighted))[0]
                for timed in sorted({dataset.time is not None for dataset in datasets})
            )
        except Exception as error:  # its cells will say why, if they fail too
            return f"{type(error).__name__}-{uuid.uuid4()}"

    return {name: digest(method) for name, method in config.own.items()}


def raise_failures(*tables: pd.DataFrame | None) -> None:
    """Raises `UserError` if the `status` of any method in `tables` says that it failed."""
    rows = pd.concat(tables)
    if failed := sorted(set(rows.method[rows.status.str.startswith("failed")])):
        raise UserError(f"{', '.join(failed)} failed. The other results are saved.")


def _plain(method: Recommender) -> dict[str, Any]:
    # A user's settings may be arrays or functions, and their digest covers them.
    return {n: x for n, x in settings.flatten(method).items() if isinstance(x, str | int | float)}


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
