"""Checks the estimators and the screen against known truth, on synthetic students.

python -m experiments.validate
"""

from jaxtutor import flags


def main() -> None:
    flags.prepare_jax()
    from jaxtutor.studies import validate  # after the flags, so that --help is quick

    config = flags.config(validate.Config)
    out = flags.out(f"validate-{config.preset}-{config.protocol}")
    print(validate.summary(validate.run(config, out)))


if __name__ == "__main__":
    flags.define_shared()
    flags.run(main)
