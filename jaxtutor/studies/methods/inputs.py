"""What a study of recommenders reads and checks before it trains anything."""

from collections.abc import Callable

import numpy as np

from jaxtutor import results, runtime
from jaxtutor.data.dataset import Dataset
from jaxtutor.data.meanings import concept_vectors
from jaxtutor.datasets import load_all
from jaxtutor.errors import UserError
from jaxtutor.studies.methods.config import MethodStudy


def read_inputs[Config: MethodStudy](
    config: Config, check_usable: Callable[[Dataset, Config], None]
) -> tuple[str, list[Dataset], list[np.ndarray | None]]:
    """The device in words, the data sets, and any concept vectors `[C, D]` of each."""
    config.check()
    device = results.announce(runtime.describe_device())
    datasets = load_all(config.dataset, config.source)
    for dataset in datasets:
        check_usable(dataset, config)
    texts = [
        concept_vectors(d, config.encoder, config.text_vectors, config.source) for d in datasets
    ]
    return device, datasets, texts


def check_two_concepts(dataset: Dataset, fold: int) -> None:
    """Refuses a log on which methods could not differ in the concepts that they choose."""
    if np.count_nonzero(dataset.training_attempts(fold)) < 2:
        raise UserError(
            f"{dataset.name} has one concept among its training students, so a tutor has nothing "
            "to choose. Check the concept column."
        )
