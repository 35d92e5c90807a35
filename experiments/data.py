"""Reads, checks and describes a log, and can export it.

python -m experiments.data --dataset=my_log.csv
python -m experiments.data --dataset=xes3g5m_sim --export=xes3g5m
"""

from jaxtutor import flags

# Lazy, so that --help is quick.
lazy from jaxtutor.studies import data


def main() -> None:
    config = flags.config(data.Config, export=flags.FLAGS.export)
    print(data.summary(data.run(config, flags.out("data", config))))


def define_flags() -> None:
    flags.define_logs()
    flags.define(
        "export",
        "",
        "Also write each data set to <out>/export/<name>/, as a plain `table` or, if generated, "
        "in the layout of `xes3g5m`.",
    )


if __name__ == "__main__":
    define_flags()
    flags.run(main)
