"""Times the commands, stage by stage, on generated logs of several shapes. Each starts afresh.

python -m launch.time_commands --shapes=long,short --commands=trace,recommend
python -m launch.time_commands --shapes=usual,students,answers --commands=trace --set members=2
"""

import collections
import os
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

from jaxtutor import flags, settings
from jaxtutor.errors import UserError

SHAPES = {  # students, answers of each, concepts, exercises
    "small": (300, 100, 20, 100),
    "usual": (2_000, 150, 100, 3_000),
    "students": (20_000, 150, 100, 3_000),
    "answers": (2_000, 1_500, 100, 3_000),
    "long": (150, 10_000, 100, 3_000),
    "short": (100_000, 6, 100, 3_000),
    "wide": (600, 1_000, 112, 170_000),
}
COMMANDS = "data", "trace", "screen", "benchmark", "rerank", "recommend"
_SHORT = {"screen": ["--set=horizon=5"], "benchmark": ["--set=cut.min_answers=5"]}


def write_log(path: Path, students: int, each: int, concepts: int, exercises: int) -> None:
    """Students who stay on a concept for a few answers, of a chance set by ability and exercise."""
    rng = np.random.default_rng(0)
    student = np.repeat(np.arange(students), 1 + rng.poisson(rng.gamma(4, each / 4, students)))
    run = np.cumsum(rng.random(len(student)) < 0.3)
    concept = rng.integers(concepts, size=run[-1] + 1)[run]
    exercise = concept + concepts * rng.integers(exercises // concepts, size=len(student))
    odds = rng.normal(0.7, 1, students)[student] + rng.normal(size=exercises)[exercise]
    correct = 1 * (rng.logistic(size=len(student)) < odds)
    columns = {"student": student, "exercise": exercise, "concept": concept, "correct": correct}
    pd.DataFrame(columns).to_csv(path, index=False)


def measure(command: str, arguments: list[str], scratch: Path) -> str:
    """One run's time, peak memory and slowest kinds of stage, with no compiled program at hand."""
    line = [sys.executable, "-m", f"experiments.{command}", *arguments, f"--out={scratch / 'out'}"]
    begin, environment = time.perf_counter(), os.environ | {"JAXTUTOR_CACHE": str(scratch)}
    with subprocess.Popen(
        [*line, "--logger_levels=jaxtutor:INFO"],
        env=environment,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        said = process.stderr.read() if process.stderr else ""
        _, failed, usage = os.wait4(process.pid, 0)
    stages: dict[str, float] = collections.defaultdict(float)
    for kind, seconds in re.findall(r"Stage (\w+)-\w+ took ([\d.]+) s", said):
        stages[kind] += float(seconds)
    slowest = [f"{kind} {stages[kind]:.0f}" for kind in sorted(stages, key=lambda k: -stages[k])]
    slowest += [f"{m} {a}+{b}" for m, a, b in re.findall(r"(\w+): fitted in (\d+) s\D+(\d+)", said)]
    detail = said.strip().splitlines()[-1] if failed else ", ".join(slowest)
    return f"{time.perf_counter() - begin:5.0f} s {usage.ru_maxrss / 1e6:4.1f} GB  {detail}"


def main() -> None:
    for flag, known in {"shapes": SHAPES, "commands": COMMANDS}.items():
        for name in set(flags.listed(flag)) - set(known):
            raise UserError(f"--{flag} cannot take {name!r}. {settings.suggest(name, known)}")
    passed = flags.arguments({"set": [], "preset": "", "seeds": 0, "methods": ""})
    for shape in flags.listed("shapes"):
        with tempfile.TemporaryDirectory() as folder:
            log = Path(folder, f"synthetic_{shape}.csv")
            # Elsewhere, since a command's peak memory starts from that of this process.
            with ProcessPoolExecutor(1) as pool:
                pool.submit(write_log, log, *SHAPES[shape]).result()
            for command in flags.listed("commands"):
                own = _SHORT.get(command, []) if shape == "short" else []
                own = [] if command == "data" else [*own, *passed]
                found = measure(command, [f"--dataset={log}", *own], Path(folder, command))
                print(f"{shape:9}{command:10}{found}", flush=True)


if __name__ == "__main__":
    flags.define("shapes", "small", f"Any of {', '.join(SHAPES)}.")
    flags.define("commands", "data,trace", f"Any of {', '.join(COMMANDS)}.")
    flags.define("preset", "quick", "For every command but data.")
    flags.define("seeds", 1, "For every command but data.")
    flags.define("methods", "", "For screen, benchmark and rerank.")
    flags.define("set", [], "Any setting of the commands but data, as name=value. Repeatable.")
    flags.run(main)
