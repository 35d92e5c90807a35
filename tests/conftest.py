import os
from pathlib import Path

import hypothesis
import jax
import numpy as np
import pytest

from jaxtutor import runtime, sequences
from jaxtutor.cohorts import Cohort
from jaxtutor.episodes import Logged
from jaxtutor.simulator.world_model import WorldModel
from jaxtutor.tracers.base import Training
from jaxtutor.tracers.dkt import DKT
from jaxtutor.tracers.training import Answers, train_ensemble

# The tests spend most of their time compiling.
os.environ.setdefault("XLA_FLAGS", "--xla_backend_optimization_level=1")
# On a GPU, the tests' workers share its memory, and the oracles need more digits than TF32 has.
runtime.share_accelerator()
jax.config.update("jax_default_matmul_precision", "highest")
# Two devices, as the commands have on two cores, so that every sweep is sharded.
jax.config.update("jax_num_cpu_devices", 2)
hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25)
hypothesis.settings.load_profile("seeded")

ROOT = Path(__file__).parents[1]
SHARED_DATA = ROOT.parent / "shared" / "data"


@pytest.fixture(autouse=True, scope="session")
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JAXTUTOR_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("PYTHONPATH", str(ROOT), os.pathsep)  # commands run this checkout
        patch.setenv("JAXTUTOR_DATA", str(tmp_path_factory.mktemp("data")))
        yield


@pytest.fixture
def two_cores():
    if jax.default_backend() != "cpu":
        pytest.skip("it needs the two CPU devices")


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("the real logs are not here")
    return SHARED_DATA


@pytest.fixture(scope="session")
def cohort():
    return Cohort("test", 1500, 180_000, 20, 100, seed=21)


@pytest.fixture(scope="session")
def log(cohort):
    return cohort.generate()


@pytest.fixture(scope="session")
def world(log):
    """A small world model, fitted to `log`."""
    data, tracer = Answers.of(log, log.split()), DKT(32, 16, 0.1, Training(epochs=8))
    ensemble, _ = train_ensemble(jax.random.key(0), tracer, data, members=2)
    return WorldModel(ensemble, log.parents[:, None] == log.parents)


@pytest.fixture(scope="session")
def held_out(log):
    """The test students' windows of 50 answers."""
    windows = sequences.windows(log, log.split().test, 50)
    return Logged.of(log, windows, np.asarray(log.concept_set))
