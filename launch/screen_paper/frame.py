"""What the scripts of the screening paper share: its flags, one folder, and so every stage."""

import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

lazy import pandas as pd
lazy from matplotlib.figure import Figure

from launch.frame import show
from launch.screen_paper.grid import PAPER
lazy from jaxtutor import flags
lazy from jaxtutor.report import style
lazy from jaxtutor.studies import screen


def launch(
    name: str,
    make: Callable[[screen.Config, Path], pd.DataFrame],
    *plots: Callable[[pd.DataFrame], Figure],
) -> NoReturn:
    """Shows the table that `make` returns, and its `plots`."""

    def main() -> None:
        flags.prepare_jax()
        # The paper trains on a reward even after diagnostic 1 has rejected it.
        config = dataclasses.replace(flags.config(screen.Config), train_rejected=True)
        out = flags.out("screen", config)
        table = make(config, out).assign(protocol=config.protocol)
        with style.plotting():
            show(out, config.protocol, name, table, [plot(table) for plot in plots])

    flags.define_shared()
    for flag, default in PAPER.items():
        flags.FLAGS.set_default(flag, default)
    flags.run(main)


def among_transformers(pairwise: pd.DataFrame) -> pd.DataFrame:
    """The pairs of transformers that differ in reward and share a penalty."""
    first, second = (pairwise[x].str.extract(r"^dt_.*_lambda(.*)$")[0] for x in ("policy", "other"))
    return pairwise[first.notna() & (first == second)]
