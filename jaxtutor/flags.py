"""Command-line flags, and the frame that every command runs in. The only importer of absl.

Flags are defined when a command runs, never on import. Whatever loads JAX is lazy, for --help.
"""

import contextlib
import dataclasses
import re
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from logging import getLogger
from pathlib import Path
from typing import Any, NoReturn

from absl import app, flags, logging
lazy from absl.testing import flagsaver
lazy from tqdm import tqdm

from jaxtutor import settings
from jaxtutor.data.source import Source, cache_dir
from jaxtutor.errors import UserError, is_full_disk
from jaxtutor.studies.config import PRESETS, PROTOCOLS, Study
lazy from jaxtutor import runtime
lazy from jaxtutor.studies.methods.config import import_methods

FLAGS: Any = flags.FLAGS
_RESUME = "The same command resumes after the last saved stage."


def define(name: str, default: Any, help_text: str) -> None:
    """Adds a flag of the default's type."""
    kinds = {bool: flags.DEFINE_boolean, int: flags.DEFINE_integer, list: flags.DEFINE_multi_string}
    definer: Any = kinds.get(type(default), flags.DEFINE_string)
    # Under the command's own name, so that its --help lists the flag.
    definer(name, default, help_text, module_name=sys.argv[0])


def define_output() -> None:
    """Adds `--out` and `--set`."""
    define("out", None, "The result folder. Default: under runs/.")
    define("set", [], "Any setting, as name=value. Repeatable.")


def define_shared(seeds: int = 1, dataset: str = "demo") -> None:
    """Adds the flags of every study that trains."""
    define_logs(dataset)
    define("seed", 0, "The base seed.")
    define("seeds", seeds, "How many training seeds to run.")
    define("preset", "standard", f"Sizes: {', '.join(PRESETS)}.")
    define("protocol", "default", f"Definitions: {', '.join(PROTOCOLS)}.")
    define("stages", "", "A folder of saved stages that runs share. Default: <out>/stages.")


def define_logs(dataset: str = "demo") -> None:
    """Adds the flags of a command that reads logs and writes results."""
    define("dataset", dataset, "Names or paths of logs, separated by commas.")
    define("fold", 1, "Which fifth of the students is held out, 1 to 5.")
    define_output()
    define_source()


def define_source() -> None:
    """Adds the flags that say where logs lie and how to read them."""
    for field in dataclasses.fields(Source):
        define(field.name, field.default, field.metadata["help"])


def define_methods(groups: str) -> None:
    """Adds the flags of a comparison of recommenders."""
    define("methods", "all", f"Names, {groups}, or module:Class, separated by commas.")
    define("search", 0, "Random trials of each method's settings, on validation students.")
    define_text()


def define_text() -> None:
    """Adds the flags that say what concepts mean."""
    define("encoder", "", "For LiveGraph: multilingual, or a sentence encoder's name or folder.")
    define(
        "text_vectors", "", "For LiveGraph: a table of concept and vector, in place of --encoder."
    )


def methods(flag: str = "methods") -> dict[str, Any]:
    """The config's fields that name the methods in `flag`, and those of `define_text`."""
    named = listed(flag)
    return {
        "methods": tuple(name for name in named if ":" not in name),
        "own": import_methods([path for path in named if ":" in path], FLAGS.preset),
        **{name: FLAGS[name].value for name in ("encoder", "text_vectors")},
    }


def listed(name: str) -> tuple[str, ...]:
    """The items of a flag that is separated by commas."""
    return tuple(filter(None, (item.strip() for item in FLAGS[name].value.split(","))))


def values() -> dict[str, Any]:
    """The running command's own flags, by name."""
    return {flag.name: flag.value for flag in FLAGS.get_flags_for_module(sys.argv[0])}


def arguments(usual: Mapping[str, Any]) -> list[str]:
    """The arguments that turn the flags' `usual` values into their present ones."""
    moved = {name: FLAGS[name].value for name in usual if FLAGS[name].value != usual[name]}
    return [
        f"--{name}={item}"
        for name, value in moved.items()
        for item in (value if isinstance(value, list) else [value])
    ]


@contextlib.contextmanager
def changed(further: Sequence[str]) -> Iterator[None]:
    """The flags as if `further` arguments had been given."""
    with flagsaver.flagsaver():
        FLAGS["set"].value = list(FLAGS["set"].value)  # parsing adds to it in place
        _parse([sys.argv[0], *further])
        yield


def source() -> Source:
    """The values of `define_source`'s flags."""
    return Source(**{field.name: FLAGS[field.name].value for field in dataclasses.fields(Source)})


def config[Config: Study](kind: type[Config], *changes: str, **fields: Any) -> Config:
    """The study's config from the shared flags, `fields` and `changes`, and last `--set`."""
    names = "fold", "seed", "seeds", "preset", "protocol", "stages"
    shared = {name: value for name, value in values().items() if name in names}
    changes += tuple(FLAGS["set"].value)
    preset = shared.pop("preset", kind.preset)
    return kind.of(preset, *changes, dataset=listed("dataset"), source=source(), **shared, **fields)


def out(command: str, study: Study | None = None) -> Path:
    """`--out`, or a folder under `runs/` named after the command, the data and the preset."""
    if FLAGS.out:
        return Path(FLAGS.out).expanduser()
    parts = [Path(name).stem for name in study.dataset] if study else []
    parts += [study.preset] if study and "preset" in FLAGS else []
    parts += [study.protocol] if study and study.protocol != Study.protocol else []
    return Path("runs", re.sub(r"[^\w.-]+", "_", "-".join([command, *parts]))[:120])


def prepare_jax() -> None:
    """Applies the process-wide settings that make the commands fast."""
    runtime.use_all_cores()
    runtime.share_accelerator()
    runtime.keep_compiled_programs(cache_dir() / "compiled")


def run(main: Callable[[], None], resume: str = _RESUME) -> NoReturn:
    """Parses the flags and calls `main`. A user's mistake exits in a few lines."""

    def guarded(arguments: list[str]) -> None:
        if not FLAGS["verbosity"].present:
            _quieten_orbax()
        tqdm.set_lock(threading.RLock())  # its own starts a process, which warns after a kill
        sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
        try:
            if arguments[1:]:
                raise UserError(
                    f"Unexpected argument {arguments[1]!r}. Flags look like --name=value."
                )
            main()
        except (UserError, OSError) as error:
            full = is_full_disk(error)
            sys.exit(f"Error: {error}" + full * f"\nFree some space. {resume}")
        except KeyboardInterrupt:
            print(f"\nStopped. {resume}", file=sys.stderr)
            sys.exit(130)

    app.run(guarded, flags_parser=_parse)


def _quieten_orbax() -> None:
    """It narrates every save. After a fault that it raises anyway, its other tasks complain too."""

    def unraisable(found: Any) -> None:
        if str(found.exc_value) != "Event loop is closed":
            sys.__unraisablehook__(found)

    logging.set_verbosity(logging.WARNING)
    for name in ("absl", "asyncio"):
        getLogger(name).setLevel("CRITICAL")
    sys.unraisablehook = unraisable


def _parse(given: list[str]) -> list[str]:
    try:
        return FLAGS(given)
    except flags.UnrecognizedFlagError as error:
        hint = settings.suggest(error.flagname, values())
        sys.exit(f"Error: there is no flag --{error.flagname}. {hint}")
    except flags.Error as error:
        sys.exit(f"Error: {error}")
