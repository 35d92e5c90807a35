"""The benchmark's recommenders as subjects of the screen."""

from collections.abc import Mapping

import numpy as np

from jaxtutor.learning.workers import workers
from jaxtutor.recommenders.standalone import Standalone
from jaxtutor.simulator.classroom import Task
from jaxtutor.studies.methods.fit import Fit, Plain, Run, plain_settings
from jaxtutor.studies.methods.models import Models
from jaxtutor.studies.screen.setting import Setting
from jaxtutor.studies.screen.training import Subject


def fit_methods(
    setting: Setting, text: np.ndarray | None, digests: Mapping[str, str]
) -> list[Subject]:
    """Each method and seed, fitted as in the benchmark.

    Its task is GPP or, before a transfer test, the prerequisites of the withheld concepts.
    """
    config, dataset = setting.config, setting.dataset
    if not config.methods_run:
        return []
    task, protocol = Task(np.ones(dataset.num_concepts), np.True_), (config.length, config.shown)
    if config.tests_transfer:
        task = Task(1.0 * setting.edges[:, setting.withheld].any(1), np.False_)
    with workers() as submit:
        models = Models(dataset, config.fold, setting.store, submit, dataset.label)
        material = Plain(models, *protocol, text)
        fits = [
            Fit(
                material,
                name,
                [Run.of(config, name, seed) for seed in config.seeds_run],
                digests.get(name, ""),
                protocol,
            )
            for name in config.methods_run
        ]
        jobs = [fit.queue() for fit in fits]
        return [
            Subject(
                fit.name, (stage, plain_settings(one.method)), Standalone(*one, task), reads=True
            )
            for fit, job in zip(fits, jobs, strict=True)
            for stage, one in zip(fit.fit_stages, job.result(), strict=True)
        ]
