"""Reads a data set by name or path."""

from jaxtutor.data.assemble import assemble
from jaxtutor.data.dataset import Dataset
from jaxtutor.data.readers import lines
from jaxtutor.data.source import Source
from jaxtutor.errors import UserError


def read(log: str, source: Source = Source()) -> Dataset:  # noqa: B008
    """Reads one of the three fold sets."""
    folder = source.root / log
    files = sorted(folder.glob("*test[1-5].csv"))
    if len(files) != 5:
        raise UserError(f"{folder} does not hold the five fold files of {log}.")
    maps = {role: folder / n for role, n in lines.ID_MAPS.items() if (folder / n).exists()}
    return assemble(log, str(folder), lines.read(files, maps, source, str(folder)))
