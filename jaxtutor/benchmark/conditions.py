"""UniER's experiments, as changes to what methods see. The evaluator always sees the clean log."""

import dataclasses
import re

import numpy as np

from jaxtutor import sequences
from jaxtutor.data.dataset import Dataset
from jaxtutor.errors import UserError

CLEAN = "clean"
PAPER = (
    CLEAN,
    "sparse20",
    "sparse40",
    "sparse80",
    "cold5",
    "noise5",
    "noise10",
    "noise15",
    "noise20",
)


def parse(condition: str) -> tuple[str, int]:
    """`sparse20` as `("sparse", 20)`."""
    if condition == CLEAN:
        return CLEAN, 0
    if found := re.fullmatch(r"(sparse|cold|noise)([1-9][0-9]?)", condition):
        return found[1], int(found[2])
    raise UserError(
        f"There is no condition {condition!r}. Choose from all, {', '.join(PAPER)}, "
        "or another number from 1 to 99."
    )


def for_training(condition: str, dataset: Dataset) -> Dataset:
    """The log that methods learn from. It is `dataset` itself where nothing changes."""
    return dataset if parse(condition)[0] == "cold" else for_histories(condition, dataset)


def for_histories(condition: str, dataset: Dataset) -> Dataset:
    """`sparseN` keeps N% of each student's answers, `coldN` the latest N, and `noiseN` flips N%.

    The draws are fixed, so a harsher level changes all that a milder one does.
    """
    kind, level = parse(condition)
    if kind == CLEAN:
        return dataset
    lengths, draws = dataset.lengths, np.random.default_rng(0).random(len(dataset.correct))
    if kind == "noise":
        return dataclasses.replace(dataset, correct=dataset.correct ^ (draws < level / 100))
    rank, length = sequences.ranks(lengths), np.repeat(lengths, lengths)
    if kind == "cold":
        return dataset.keeping(np.flatnonzero(length - rank <= level))
    shuffled = np.argsort(np.repeat(np.arange(len(lengths)), lengths) + draws)
    return dataset.keeping(np.sort(shuffled[rank < np.maximum(np.round(length * level / 100), 1)]))
