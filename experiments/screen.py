"""Says which differences between tutoring policies can be believed.

python -m experiments.screen --dataset=assist2009,assist2017
"""

from jaxtutor import flags


def main() -> None:
    flags.prepare_jax()
    from jaxtutor.studies import screen  # after the flags, so that --help is quick

    config = flags.config(screen.Config)
    print(screen.summary(screen.run(config, flags.out("screen", config))))


if __name__ == "__main__":
    flags.define_shared()
    flags.run(main)
