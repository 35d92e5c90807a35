"""Compares recommenders on held-out students in a simulator (UniER).

python -m experiments.benchmark --dataset=assist2017 --methods=kcper,ac
"""

from typing import TYPE_CHECKING

from jaxtutor import flags

if TYPE_CHECKING:
    from jaxtutor.studies.benchmark import Config


def define_flags() -> None:
    flags.define_shared()
    flags.define_methods("item, path")
    flags.define("conditions", "clean", "all, or any of clean, sparse20, cold5, noise10 and so on.")
    flags.define("weights", "", "A table of concept and weight, which adds the task custom.")
    flags.define("length", 10, "Exercises in a path.")


def configure() -> "Config":
    from jaxtutor.studies import benchmark  # after the flags, so that --help is quick

    return flags.config(
        benchmark.Config,
        conditions=flags.listed("conditions"),
        **{name: flags.FLAGS[name].value for name in ("weights", "length", "search")},
        **flags.methods(),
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
