"""The transfer test of each policy, in each simulator that one data set has."""

import numpy as np

from jaxtutor import transfer
from jaxtutor.base import Interactions, Policy, PyTree, Simulator, take
from jaxtutor.checkpoint import Arrays
from jaxtutor.policies.held import Bounds, Held
from jaxtutor.simulator.world_model import WorldModel
from jaxtutor.studies.screen.evidence import thinned
from jaxtutor.studies.screen.setting import Purpose, Setting


def test(setting: Setting, model: WorldModel, policy: Policy, shown: Interactions | None) -> Arrays:
    """In each simulator, `[N, members]`: the mean gain on the concepts that are new to a student.

    It is NaN for the windows that are not used.
    """
    config, concepts = setting.config, np.flatnonzero(setting.withheld)
    if not isinstance(policy, Held):
        policy = Held(policy, Bounds(setting.withheld))
    new = transfer.never_met(setting.test, concepts)
    rows = thinned(np.flatnonzero(new.any(1)))
    share = new[rows, :, None] / new[rows].sum(1)[:, None, None]

    def mean_gain(
        simulator: Simulator, starts: PyTree, measure: transfer.Measure | None = None
    ) -> np.ndarray:
        starts, histories = take((starts, shown), rows)
        sizes = concepts, config.horizon, config.transfer.lessons
        key = setting.key(Purpose.SIMULATE)
        gains = transfer.gain(key, simulator, policy, starts, *sizes, histories, measure)
        found = np.full((len(new), gains.shape[2]), np.nan)
        found[rows] = np.sum(share * gains, 1)
        return found

    learners, starts = setting.learners
    arrays = {
        "transfer": mean_gain(learners.replace(model=model), starts, transfer.by_learning),
        "believed_transfer": mean_gain(model, setting.starts),
    }
    if truth := setting.truth:
        arrays["truth_transfer"] = mean_gain(truth[0].replace(model=model), truth[1])
    return arrays
