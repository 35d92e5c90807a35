"""How many probes each rule needs to recover a planted graph, on synthetic students.

python -m launch.livegraph.probes
"""

import jax
import numpy as np
import pandas as pd

from jaxtutor import flags, settings
from jaxtutor.learning.sweep import over_seeds
from jaxtutor.ranking.planted import Planted
from jaxtutor.recommenders.item.livegraph.probing import Probes
from jaxtutor.stats import intervals

RULES = {
    "random": Probes(rule="random"),
    "chosen": Probes(),
    "chosen by information": Probes(rule="information"),
    "chosen, fixed step": Probes(step="fixed"),
    "chosen, plain outcome": Probes(outcome="plain"),
    "Eq. 11, flat marginal": Probes(rule="printed"),
}


def recovery(key: jax.Array, task: Planted, probes: Probes) -> jax.Array:
    return task.recovery(key, probes)


def main() -> None:
    flags.prepare_jax()
    task = settings.override(Planted(), flags.FLAGS["set"].value)
    settings.check(task)
    curves = {
        name: over_seeds(recovery, jax.random.key(0), flags.FLAGS.seeds, task, rule)
        for name, rule in RULES.items()
    }
    needed = {name: np.asarray(task.probes_needed(curve)) for name, curve in curves.items()}
    rows = []
    for name, own in needed.items():
        # A graph that is never recovered counts as recovered at the last probe.
        logs = np.log(np.minimum([needed["random"], own], task.checks * task.between))
        ratio = intervals.from_refits(logs[0] - logs[1])
        row = {"rule": name, "median_probes": np.median(own), "recovered": np.isfinite(own).sum()}
        ratios = np.exp([ratio.value, *ratio.bounds()])
        rows.append(row | dict(zip(("random_over_this", "low", "high"), ratios, strict=True)))
    print(f"Synthetic: probes to find 90% of the edges of {flags.FLAGS.seeds} planted graphs.")
    print(pd.DataFrame(rows).to_string(index=False, float_format="%.5g"))


if __name__ == "__main__":
    flags.define("seeds", 30, "Planted graphs.")
    flags.define("set", [], "A setting of the planted task, as name=value. Repeatable.")
    flags.run(main)
