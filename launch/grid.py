"""The frame of a script that runs a paper's experiments as a grid of jobs."""

from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import NoReturn

from jaxtutor import flags, settings
from jaxtutor.errors import UserError

# Lazy, so that --help is quick.
lazy from jaxtutor.report import page
lazy from jaxtutor.studies import grid

_SPLIT = "dataset", "methods", "out", "stages"  # the grid sets these for each job
_ENGINES = "local", "slurm"


def launch(command: ModuleType, defaults: Mapping[str, str | int]) -> NoReturn:
    """`command` is one of `experiments`. Its flags go to every job."""
    command.define_flags()
    usual = flags.values()

    def main() -> None:
        given = flags.FLAGS
        if given.stages:
            raise UserError("A grid keeps its stages in <out>/stages. Leave --stages out.")
        if given.engine not in _ENGINES:
            hint = settings.suggest(given.engine, _ENGINES)
            raise UserError(f"There is no engine {given.engine!r}. {hint}")
        if min(given.parallel, given.retries) < 0:
            raise UserError("--parallel and --retries cannot be negative.")
        varied = grid.plan.settings_of(given.vary, usual)
        for setting in varied:  # a mistake shows here, and not an hour later in the queue
            with flags.changed(setting):
                command.configure().check()
        config = command.configure()
        # The references are in every run, so one job does them all.
        methods, others = list(config.REFERENCES[:1]), {*config.REFERENCES, *config.own}
        methods += [name for name in config.methods_run if name not in others]
        own = [name for name in flags.listed("methods") if ":" in name]
        arguments = flags.arguments({n: x for n, x in usual.items() if n not in _SPLIT})
        owned = [(f"--set={path.rpartition(':')[2].lower()}.", path) for path in own]
        plan = grid.Grid(
            command.__name__.rpartition(".")[2],
            tuple(dict.fromkeys(config.dataset)),
            tuple(dict.fromkeys(methods + own)) or ("",),
            tuple(arguments),
            varied,
            (("--sweeps=", "livegraph"), *owned),
        )
        out = Path(given.out).expanduser()
        if given.dry_run:
            print(grid.commands(plan, out))
            return
        limit = {"parallel": given.parallel} if given.parallel else {}
        options = dict(option.lstrip("-").partition("=")[::2] for option in given.slurm)
        engine = grid.Slurm(**limit, options=options) if given.engine == "slurm" else None
        jobs = grid.run(plan, out, engine or grid.Local(**limit), given.retries)
        print(page.plain(jobs.drop(columns="log"), max_colwidth=60))
        grid.raise_failures(jobs)

    flags.define("vary", [], "A flag or setting and its values, as in fold=1,2,3. Repeatable.")
    flags.define("engine", "local", "Where the jobs run: local or slurm.")
    flags.define("slurm", [], "An option of sbatch, as in gres=gpu:1. Repeatable.")
    flags.define("parallel", 0, "The most jobs at a time. Default: 1 here, 256 on Slurm.")
    flags.define("retries", 0, "How many more times to try a job that fails.")
    flags.define("dry_run", False, "Print the commands, and run nothing.")
    for flag, default in {"preset": "paper", **defaults}.items():
        flags.FLAGS.set_default(flag, default)
    flags.run(main)
