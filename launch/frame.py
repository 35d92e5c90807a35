"""The frame of a script that shows one part of a command's results, as a paper does."""

from collections.abc import Callable, Mapping
from pathlib import Path
from types import ModuleType
from typing import NoReturn

lazy import pandas as pd
lazy from matplotlib.figure import Figure

lazy from jaxtutor import flags, results
lazy from jaxtutor.report import page, style

type Make = Callable[[results.Tables], tuple[pd.DataFrame, list[Figure]]]
type Defaults = Mapping[str, str | int]


def launch(command: ModuleType, name: str, make: Make, defaults: Defaults) -> NoReturn:
    """Runs `command`'s study, and shows what `make` draws from its tables."""

    def main() -> None:
        flags.prepare_jax()
        study = getattr(command, command.__name__.rpartition(".")[2])  # which it imports lazily
        config, out = command.configure(), Path(flags.FLAGS.out).expanduser()
        tables = study.run(config, out)
        with style.plotting():
            show(out, config.protocol, name, *make(page.labelled(tables)))
        study.raise_failures(tables)

    command.define_flags()
    for flag, default in {"preset": "paper", **defaults}.items():
        flags.FLAGS.set_default(flag, default)
    flags.run(main)


def show(out: Path, protocol: str, name: str, table: pd.DataFrame, figures: list[Figure]) -> None:
    """Prints `table`, and saves it and `figures` under `<out>/paper/<protocol>/`."""
    results.save_view(out / "paper" / protocol, name, table, list(map(page.svg, figures)))
    print(page.plain(table, float_format="%.4g"))
