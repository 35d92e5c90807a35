"""Compares recommenders on held-out students in a simulator (UniER).

python -m experiments.benchmark --dataset=assist2017 --methods=kcper,ac
"""

from typing import TYPE_CHECKING

from jaxtutor import flags

if TYPE_CHECKING:
    from jaxtutor.studies.benchmark import Config


def define_flags() -> None:
    flags.define_shared()
    flags.define("methods", "all", "Names, item, path, or module:Class, separated by commas.")
    flags.define("conditions", "clean", "all, or any of clean, sparse20, cold5, noise10 and so on.")
    flags.define("weights", "", "A table of concept and weight, which adds the task custom.")
    flags.define("search", 0, "Random trials of each method's settings, on validation students.")
    flags.define("length", 10, "Exercises in a path.")


def configure() -> "Config":
    from jaxtutor.studies import benchmark  # after the flags, so that --help is quick

    named, preset = flags.listed("methods"), flags.FLAGS.preset
    return flags.config(
        benchmark.Config,
        methods=tuple(name for name in named if ":" not in name),
        own=benchmark.import_methods([path for path in named if ":" in path], preset),
        conditions=flags.listed("conditions"),
        **{name: flags.FLAGS[name].value for name in ("weights", "search", "length")},
    )


def main() -> None:
    flags.prepare_jax()
    from jaxtutor.studies import benchmark

    config = configure()
    tables = benchmark.run(config, flags.out("benchmark", config))
    print(benchmark.summary(tables))
    benchmark.raise_failures(tables)


if __name__ == "__main__":
    define_flags()
    flags.run(main)
