"""Times jaxtutor beside its peers. Install them first, with `make peers`.

python -m experiments.speed --cases=dkt_wide,fqe
"""

from jaxtutor import flags, settings


def main() -> None:
    from jaxtutor import runtime  # after the flags, so that --help is quick

    runtime.use_all_cores()  # and no saved programs, so that compilation is timed
    from jaxtutor.studies import speed

    config = speed.Config(flags.listed("cases") or speed.Config.cases, flags.FLAGS.peer_python)
    tables = speed.run(settings.override(config, flags.FLAGS["set"].value), flags.out("speed"))
    print(tables["speed"].to_string(index=False, float_format="{:,.1f}".format))


if __name__ == "__main__":
    flags.define("cases", "", "Cases to time, separated by commas. Default: all.")
    flags.define("peer_python", ".peers/bin/python", "The Python that has the peers installed.")
    flags.define_output()
    flags.run(main)
