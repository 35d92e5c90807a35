"""Times the loading of generated logs in the publishers' layouts, each in a fresh process.

python launch/time_loading.py junyi2015 --rows=26000000
python launch/time_loading.py ednet --rows=9500000
python launch/time_loading.py table --rows=5000000
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

_BATCH_ROWS = 1_000_000
# VmHWM is this program's own peak; getrusage would also count the parent that it forked from.
_READ = """
import json, re, sys
from jaxtutor.data.load import read
dataset = read(sys.argv[1])
peak = re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
print(json.dumps([dataset.num_students, len(dataset.correct), int(peak) * 1024]))
"""


def _batches(rows: int) -> Iterator[int]:
    return (min(_BATCH_ROWS, rows - start) for start in range(0, rows, _BATCH_ROWS))


def _shares(rng: np.random.Generator, count: int) -> np.ndarray:
    """Long-tailed shares that sum to 1, `[count]`."""
    weights = rng.lognormal(sigma=1.6, size=count)
    return weights / weights.sum()


def _write(path: Path, tables: Iterator[pa.Table]) -> None:
    with path.open("wb") as file:
        for table in tables:
            options = pyarrow.csv.WriteOptions(
                include_header=not file.tell(), quoting_style="none", quoting_header="none"
            )
            pyarrow.csv.write_csv(table, file, options)


def junyi2015(folder: Path, rows: int, rng: np.random.Generator) -> None:
    """All 17 columns, in no order, with about 100 rows per student."""
    names = pa.array([f"exercise_about_topic_{number}" for number in range(722)])
    shares = _shares(rng, max(rows // 105, 1))

    def table(size: int) -> pa.Table:
        def flag(chance: float) -> np.ndarray:
            return rng.random(size) < chance

        return pa.table(
            {
                "user_id": rng.choice(len(shares), size, p=shares),
                "exercise": names.take(rng.integers(len(names), size=size)),
                "problem_type": rng.integers(5, size=size),
                "problem_number": rng.integers(1, 60, size),
                "topic_mode": flag(0.4),
                "suggested": flag(0.2),
                "review_mode": flag(0.05),
                "time_done": rng.integers(1_350_000_000_000_000, 1_421_000_000_000_000, size),
                "time_taken": rng.integers(200, size=size),
                "time_taken_attempts": pa.array(["4", "12", "3&1"]).take(
                    rng.integers(3, size=size)
                ),
                "correct": flag(0.82),
                "count_attempts": rng.integers(1, 4, size),
                "hint_used": flag(0.1),
                "count_hints": rng.integers(3, size=size),
                "hint_time_taken_list": pa.repeat("null", size),
                "earned_proficiency": flag(0.05),
                "points_earned": rng.integers(300, size=size),
            }
        )

    _write(folder / "junyi_ProblemLog_original.csv", map(table, _batches(rows)))
    exercises = {
        "name": names,
        "prerequisites": ["", *names[:-1].to_pylist()],
        "pretty_display_name": names,
        "topic": [f"topic {number // 18}" for number in range(len(names))],
        "area": [f"area {number // 90}" for number in range(len(names))],
    }
    _write(folder / "junyi_Exercise_table.csv", iter([pa.table(exercises)]))


def ednet(folder: Path, rows: int, rng: np.random.Generator) -> None:
    """A file per student, with about 122 rows in each."""
    (folder / "KT1").mkdir()
    (folder / "contents").mkdir()
    letters = pa.array(list("abcd"))
    ids = pa.array([f"q{number}" for number in range(13_169)])
    questions = {
        "question_id": ids,
        "correct_answer": letters.take(rng.integers(4, size=len(ids))),
        "tags": [";".join(map(str, rng.integers(188, size=rng.integers(1, 5)))) for _ in ids],
    }
    _write(folder / "contents" / "questions.csv", iter([pa.table(questions)]))
    student = 0
    for size in _batches(rows):
        files = max(round(size * 780 / 95_000), 1)
        offsets = np.cumsum([0, *1 + rng.multinomial(size - files, _shares(rng, files))])
        cells = (
            1_500_000_000_000 + np.cumsum(rng.integers(60_000, size=size)),
            rng.integers(1, 999, size),
            ids.take(rng.integers(len(ids), size=size)),
            letters.take(rng.integers(4, size=size)),
            rng.integers(5, 90, size) * 1000,
        )
        lines = pc.binary_join_element_wise(*(pc.cast(c, pa.string()) for c in cells), ",")
        bodies = pc.binary_join(pa.ListArray.from_arrays(offsets.astype(np.int32), lines), "\n")
        for body in bodies.to_pylist():
            student += 1
            header = "timestamp,solving_id,question_id,user_answer,elapsed_time"
            (folder / "KT1" / f"u{student}.csv").write_text(f"{header}\n{body}\n")


def table(folder: Path, rows: int, rng: np.random.Generator) -> None:
    """An own log at its hardest: no order, day-first dates, and two rows for every answer."""
    shares = _shares(rng, max(rows // 200, 1))

    def batch(size: int) -> pa.Table:
        half = size // 2
        twice = np.repeat(np.arange(half), 2)
        exercise = rng.integers(20_000, size=half)[twice]
        seconds = pa.array(rng.integers(1_600_000_000, 1_700_000_000, half), pa.timestamp("s"))
        return pa.table(
            {
                "Student": rng.choice(len(shares), half, p=shares)[twice],
                "Question": exercise,
                "Skill": exercise % 150 + np.tile([0, 150], half),
                "Result": pa.array(["Correct", "Incorrect"]).take(
                    rng.integers(2, size=half)[twice]
                ),
                "Date": pc.strftime(seconds, "%d/%m/%Y %H:%M:%S").take(twice),
            }
        )

    _write(folder / "log.csv", map(batch, _batches(rows)))


def main() -> None:
    generators = {generate.__name__: generate for generate in (junyi2015, ednet, table)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("layout", choices=generators)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--keep", type=Path, help="a folder in which the files stay, for reuse")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (args.keep or Path(scratch)) / f"{args.layout}-{args.rows}"
        if not folder.exists():
            folder.mkdir(parents=True)
            generators[args.layout](folder, args.rows, np.random.default_rng(0))
        sizes = [path.stat().st_size for path in folder.rglob("*.csv")]
        print(f"Synthetic {args.layout}: {len(sizes):,} files, {sum(sizes) / 1e9:.2f} GB")
        for label in ("parsed", "cached"):
            start = time.perf_counter()
            output = subprocess.check_output(
                [sys.executable, "-c", _READ, folder], env=os.environ | {"JAXTUTOR_CACHE": scratch}
            )
            seconds = time.perf_counter() - start
            students, answers, peak = json.loads(output)
            print(
                f"{label}: {seconds:.1f} s, peak {peak / 1e9:.2f} GB, "
                f"{students:,} students, {answers:,} answers"
            )


if __name__ == "__main__":
    main()
