"""An advisor in one file. It holds no student's id or answers."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np
from flax import serialization

from jaxtutor import settings
from jaxtutor.advice.advisor import Advisor
from jaxtutor.advice.catalogue import Catalogue
from jaxtutor.advice.listing import Lister
from jaxtutor.archive import Archive, fields
from jaxtutor.base import Curriculum, PyTree, take
from jaxtutor.errors import UserError
from jaxtutor.recommenders.base import Context, Fitted, Logs, Problem, Recommender
from jaxtutor.recommenders.registry import METHODS
from jaxtutor.tracers.ensemble import Ensemble
from jaxtutor.tracers.registry import MODELS

ARCHIVE = Archive("advisor", 1, "model of experiments.recommend")
FILE_NAME = "model.jaxtutor"  # in a result folder
_IDS = "exercise_ids", "concept_ids", "concept_names"


def save(path: Path | str, advisor: Advisor) -> None:
    """Replaces an earlier save only once the new one is whole. Any other file is refused."""
    ARCHIVE.save(path, state_of(advisor))


def state_of(advisor: Advisor) -> dict[str, Any]:
    (method, params, context), plain = advisor.fitted, serialization.to_state_dict
    return {
        "method": [advisor.name, settings.as_assignments(method), plain(params)],
        "models": {
            name: [settings.as_assignments(model.tracer), plain(model.params)]
            for name, model in context.models.items()
        },
        "curriculum": fields(context.curriculum),
        "graphs": [np.argwhere(context.prerequisites), np.argwhere(context.similar)],
        "sizes": [context.length, context.history],
        "ids": {name: getattr(advisor.catalogue, name).tolist() for name in _IDS},
        "has_exercises": advisor.catalogue.has_exercises,
        "source": advisor.source,
        "text": advisor.text,
    }


def load(path: Path | str, own: Mapping[str, Recommender] | None = None) -> Advisor:
    """From the file, or the result folder that holds it. A method of your `own` must be given."""
    path, methods = Path(path).expanduser(), METHODS | dict(own or {})
    path = path / FILE_NAME if path.is_dir() else path
    if not path.is_file():
        raise UserError(f"{path} is not a file. Train a model first, without --model.")
    with ARCHIVE.open(path) as state:
        name, assignments, params = state["method"]
        if name not in methods:
            raise UserError(f"{path} holds your own method {name!r}. Add --method=module:Class.")
        method, context = settings.override(methods[name], assignments), _context(state)
        if not Lister.of(method).plain_params:
            params = serialization.from_state_dict(_shapes(method, context, state["text"]), params)
        fitted = Fitted(method, params, context)
        ids = [np.array(state["ids"][name], object) for name in _IDS]
        catalogue = Catalogue(ids[0], ids[1], ids[2], state["has_exercises"])
        return Advisor(name, fitted, catalogue, state["source"], state["text"])


def _shapes(method: Recommender, context: Context, text: np.ndarray | None) -> PyTree:
    """Tracing a fit on any students shows the structure that the saved arrays belong in."""
    logs = Logs(take(context.curriculum.bank, np.zeros(512, int)), np.arange(0, 513, 8))
    return jax.eval_shape(method.fit, jax.random.key(0), Problem(context, logs, logs, text=text))[0]


def _context(state: dict[str, Any]) -> Context:
    curriculum, models = Curriculum(**state["curriculum"]), {}
    for name, (assignments, params) in state["models"].items():
        tracer = settings.override(MODELS[name], assignments)
        shapes = jax.eval_shape(tracer.init, jax.random.key(0), curriculum)
        models[name] = Ensemble(tracer, serialization.from_state_dict(shapes, params), curriculum)
    graphs = np.zeros((2, curriculum.num_concepts, curriculum.num_concepts), bool)
    for graph, edges in zip(graphs, state["graphs"], strict=True):
        graph[*edges.T] = True
    return Context(curriculum, models, graphs[0], graphs[1], *state["sizes"])
