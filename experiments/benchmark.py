"""Compares recommenders on held-out students in a simulator (UniER).

python -m experiments.benchmark --dataset=assist2017 --methods=kcper,kg4ex
"""

from jaxtutor import flags
from jaxtutor.errors import UserError


def main() -> None:
    flags.prepare_jax()
    from jaxtutor.studies import benchmark  # after the flags, so that --help is quick

    named, preset = flags.listed("methods"), flags.FLAGS.preset
    own = dict(benchmark.import_method(path, preset) for path in named if ":" in path)
    config = flags.config(
        benchmark.Config,
        methods=tuple(name for name in named if ":" not in name),
        conditions=flags.listed("conditions"),
        weights=flags.FLAGS.weights,
        length=flags.FLAGS.length,
        own=own,
    )
    tables = benchmark.run(config, flags.out("benchmark", config))
    print(benchmark.summary(tables))
    scores = tables["scores"]
    if failed := sorted(set(scores.method[scores.status.str.startswith("failed")])):
        raise UserError(f"{', '.join(failed)} failed. The other results are saved.")


if __name__ == "__main__":
    flags.define_shared()
    flags.define("methods", "all", "Names, item, path, or module:Class, separated by commas.")
    flags.define("conditions", "clean", "all, or any of clean, sparse20, cold5, noise10 and so on.")
    flags.define("weights", "", "A table of concept and weight, which adds the task custom.")
    flags.define("length", 10, "Exercises in a path.")
    flags.run(main)
