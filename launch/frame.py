"""The frame of a script that shows one part of a command's results, as a paper does."""

from collections.abc import Callable, Mapping
from pathlib import Path
from types import ModuleType
from typing import NoReturn

import pandas as pd
from matplotlib.figure import Figure

from jaxtutor import flags, results
from jaxtutor.report import page, style

Make = Callable[[results.Tables], tuple[pd.DataFrame, list[Figure]]]
Defaults = Mapping[str, str | int]


def launch(
    command: ModuleType, study: ModuleType, name: str, make: Make, defaults: Defaults
) -> NoReturn:
    """Prints `make`'s table, and saves it and its figures under `<out>/paper/<protocol>/`."""

    def main() -> None:
        flags.prepare_jax()
        config, out = command.configure(), Path(flags.FLAGS.out).expanduser()
        tables, folder = study.run(config, out), out / "paper" / config.protocol
        folder.mkdir(parents=True, exist_ok=True)
        with style.plotting():
            table, figures = make(page.labelled(tables))
            for number, figure in enumerate(figures, 1):
                figure.savefig(folder / f"{name}_{number}.svg")
        results.write_table(folder / f"{name}.csv", table)
        print(table.to_string(index=False, float_format="%.4g"))
        study.raise_failures(tables)

    command.define_flags()
    for flag, default in {"preset": "paper", **defaults}.items():
        flags.FLAGS.set_default(flag, default)
    flags.run(main)
