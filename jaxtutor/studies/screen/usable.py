"""Whether a log can bear the screen."""

import numpy as np

from jaxtutor import transfer
from jaxtutor.data import graphs
from jaxtutor.data.dataset import Dataset
from jaxtutor.errors import UserError
from jaxtutor.studies import trace
from jaxtutor.studies.methods.inputs import check_two_concepts
from jaxtutor.studies.screen.config import Config

MIN_STUDENTS = 20  # with a full window, in each part of the split


def check_usable(dataset: Dataset, config: Config) -> None:
    """Refuses a log that cannot bear the screen, before anything is trained."""
    check_two_concepts(dataset, config.fold)
    trace.check_learnable(dataset, config.fold)
    parts = {
        p: np.sort(dataset.lengths[s]) for p, s in dataset.split(config.fold)._asdict().items()
    }
    longest = min(x[-MIN_STUDENTS] if len(x) >= MIN_STUDENTS else 0 for x in parts.values())
    if longest < config.horizon:
        found = ", ".join(f"{np.sum(x >= config.horizon)} {part}" for part, x in parts.items())
        remedy = f"Try --set horizon={longest}." if longest >= 2 else "It needs more students."
        raise UserError(
            f"{dataset.origin or dataset.name} has too few students with {config.horizon} answers "
            f"({found}); each part needs {MIN_STUDENTS}. {remedy}"
        )
    if config.needs_graph and not len(withheld_concepts(dataset, config)):
        raise UserError(
            f"{dataset.origin or dataset.name} has no prerequisite of a concept that training "
            "students answered, given or derived. Give a graph with --prerequisites."
        )


def withheld_concepts(dataset: Dataset, config: Config) -> np.ndarray:
    """The concepts of the transfer test."""
    attempts = dataset.training_attempts(config.fold)
    edges = graphs.prerequisite_matrix(dataset, dataset.split(config.fold).train)
    return transfer.choose_concepts(edges, attempts, config.transfer.concepts)
