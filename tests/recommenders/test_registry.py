import jax.numpy as jnp
import pytest

from jaxtutor import settings
from jaxtutor.benchmark import chain
from jaxtutor.recommenders.base import Ranker, Ranking
from jaxtutor.recommenders.registry import METHODS, RANKERS
from jaxtutor.studies.benchmark import Config
from jaxtutor.testing import check_recommender

ALL = RANKERS | METHODS
FIRST_OF_CLASS = {type(method): name for name, method in reversed(ALL.items())}.values()
# These compile longest, and each has a quick test file of its own.
QUICK = {*FIRST_OF_CLASS} - {"livegraph", "planner", "nr4der", "knowlp", "pksd", "dlpr", "src"}


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=() if n in QUICK else pytest.mark.slow) for n in ALL]
)
def test_every_method_meets_the_contract(name):
    check_recommender(ALL[name])


@pytest.mark.parametrize("preset", ["quick", "standard", "paper"])
def test_every_preset_is_valid_and_sizes_the_methods(preset):
    config = Config.of(preset)
    config.check()
    assert config.methods_run == {name: settings.sized(m, preset) for name, m in METHODS.items()}


class ReadsPadding(Ranker):
    def rank(self, key, params, context, history, allowed):
        return Ranking.top(
            jnp.zeros(len(allowed)).at[history.exercise].add(1), allowed, context.length
        )


class IgnoresAllowed(Ranker):
    def rank(self, key, params, context, history, allowed):
        return Ranking.top(jnp.zeros(len(allowed)), True, context.length)


@pytest.mark.parametrize(
    ("method", "fault"), [(ReadsPadding(), "padding"), (IgnoresAllowed(), "allowed")]
)
def test_the_contract_catches_faults(method, fault):
    with pytest.raises(AssertionError, match=fault):
        check_recommender(method)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", [name for name, method in METHODS.items() if method.KIND == "path"]
)
def test_every_path_level_method_nears_the_optimum_on_a_planted_chain(name):
    # SRC's default suits a hundred concepts, and here settles early on most seeds.
    method = METHODS[name].replace(entropy=0.15) if name == "src" else METHODS[name]
    for seed in range(3):
        assert 0.9 <= chain.share_of_optimum(method, seed) <= 1 + 1e-5


def test_drilling_the_target_does_not_solve_the_chain():
    assert chain.share_of_optimum(METHODS["targeted"]) < 0
