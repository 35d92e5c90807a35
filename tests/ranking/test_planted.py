import jax
import numpy as np

from jaxtutor.ranking.planted import Planted
from jaxtutor.recommenders.item.livegraph.probing import Probes


def test_chosen_probes_recover_a_planted_graph_sooner_than_random_ones():
    task, keys = Planted(concepts=8, group=2, checks=40), jax.random.split(jax.random.key(0), 16)
    recover = jax.jit(jax.vmap(task.recovery, (0, None)))
    chosen, random = (np.asarray(recover(keys, Probes(rule))) for rule in ("variance", "random"))
    assert chosen[:, -1].mean() > 0.9 and chosen.mean() > random.mean() + 0.02
    assert task.probes_needed(np.array([[0.1, 0.9, 0.5], [0, 0, 0]])).tolist() == [200, np.inf]
