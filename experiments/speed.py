"""Times jaxtutor beside its peers. Install them first, with `make peers`.

python -m experiments.speed --cases=dkt_wide,fqe
"""

from jaxtutor import flags, settings
lazy from jaxtutor import runtime
lazy from jaxtutor.studies import speed


def main() -> None:
    runtime.use_all_cores()  # and no saved programs, so that compilation is timed
    runtime.share_accelerator()
    cases = flags.listed("cases") or speed.Config.cases
    config = speed.Config(cases, flags.source(), flags.FLAGS.peer_python)
    config = settings.override(config, flags.FLAGS["set"].value)
    print(speed.summary(speed.run(config, flags.out("speed"))))


if __name__ == "__main__":
    flags.define("cases", "", "Cases to time, separated by commas. Default: all.")
    flags.define("peer_python", ".peers/bin/python", "The Python that has the peers installed.")
    flags.define_output()
    flags.define_source()
    flags.run(main, "The finished cases are saved. Name the others in --cases.")
