"""What a tracer believes of chosen students after each answer, in the log's own ids."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from jaxtutor import results, sequences
from jaxtutor.data.dataset import Dataset
from jaxtutor.errors import UserError
from jaxtutor.tracers.ensemble import Ensemble
from jaxtutor.tracers.reading import mastery_along

EXAMPLES, EXAMPLE_ANSWERS = 3, 60
MAX_ROWS = 30_000_000  # about 2 GB as a file


def choose(dataset: Dataset, fold: int, names: Sequence[str], models: int) -> np.ndarray:
    """The students with these ids, all of `test`, or else a few test students with short logs."""
    test = dataset.split(fold).test
    if not names:
        return np.sort(
            test[np.argsort(abs(dataset.lengths[test] - EXAMPLE_ANSWERS), kind="stable")[:EXAMPLES]]
        )
    found = pd.Index(dataset.student_ids).get_indexer(names)
    if (found < 0).any() and tuple(names) != ("test",):
        raise UserError(
            f"{dataset.name} has no student {names[found.argmin()]!r}. Its ids look like "
            f"{dataset.student_ids[0]!r}; --students=test takes every test student."
        )
    students = test if (found < 0).any() else np.unique(found)
    if (rows := dataset.lengths[students].sum() * dataset.num_concepts * models) > MAX_ROWS:
        raise UserError(
            f"The mastery table of {dataset.name} would have {rows:,} rows, past the limit of "
            f"{MAX_ROWS:,}. Name fewer --students or --models."
        )
    return students


def table(dataset: Dataset, model: str, ensemble: Ensemble, students: np.ndarray) -> pd.DataFrame:
    """A row for each student, step and concept. `correct` is set where that step asked about it."""
    lengths, count = dataset.lengths[students], dataset.num_concepts
    at, mastery = dataset.answers_of(students), mastery_along(ensemble, dataset, students, lengths)
    asked = np.zeros((len(at), count + 1), bool)  # the extra column takes the sets' padding
    asked[np.arange(len(at))[:, None], dataset.concept_sets[dataset.concept_set[at]]] = True
    concept = np.tile(np.arange(count), len(at))
    names = dataset.concept_titles
    rows = {
        "model": model,
        "student": pd.Categorical(dataset.student_ids).take(students.repeat(lengths * count)),
        "step": (sequences.ranks(lengths) + 1).repeat(count),
        "concept": pd.Categorical(dataset.concept_ids).take(concept),
        "concept_name": pd.Categorical(names).take(concept),
        "mastery": mastery.ravel(),
        "correct": pd.arrays.BooleanArray(
            dataset.correct[at].repeat(count), ~asked[:, :-1].ravel()
        ),
    }
    return results.tidy(dataset, rows)
