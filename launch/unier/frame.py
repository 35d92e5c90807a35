"""What UniER's scripts share: the benchmark's flags and one folder, and so every finished cell."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NoReturn

import pandas as pd
from matplotlib.figure import Figure

from experiments import benchmark as command
from jaxtutor import flags, results
from jaxtutor.report import page, style
from jaxtutor.studies import benchmark

Make = Callable[[results.Tables], tuple[pd.DataFrame, list[Figure]]]
TWO_LOGS = "assist2017,nips34"


def launch(name: str, make: Make, defaults: Mapping[str, str | int]) -> NoReturn:
    """Prints `make`'s table, and saves it and its figures under `<out>/paper/<protocol>/`."""

    def main() -> None:
        flags.prepare_jax()
        config, out = command.configure(), Path(flags.FLAGS.out).expanduser()
        tables, folder = benchmark.run(config, out), out / "paper" / config.protocol
        folder.mkdir(parents=True, exist_ok=True)
        with style.plotting():
            table, figures = make(page.labelled(tables))
            for number, figure in enumerate(figures, 1):
                figure.savefig(folder / f"{name}_{number}.svg")
        results.write_table(folder / f"{name}.csv", table)
        print(table.to_string(index=False, float_format="%.4g"))
        benchmark.raise_failures(tables)

    command.define_flags()
    for flag, default in {"preset": "paper", "search": 20, "out": "runs/unier", **defaults}.items():
        flags.FLAGS.set_default(flag, default)
    flags.run(main)


def gpp_by_condition(scores: pd.DataFrame) -> pd.DataFrame:
    return scores[scores.task == "gpp"][["dataset", "condition", "method", "value", "low", "high"]]
