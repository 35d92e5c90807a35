import csv
import dataclasses
import datetime
import io

import numpy as np
import pytest

from jaxtutor.data.load import read
from jaxtutor.data.source import Source


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("JAXTUTOR_CACHE", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.setenv("JAXTUTOR_DATA", str(tmp_path_factory.mktemp("data")))


@pytest.fixture
def write(tmp_path):
    """Saves text, or rows as CSV, under a temporary folder."""

    def write(name, content, encoding="utf-8", **dialect):
        if not isinstance(content, str):
            text = io.StringIO()
            csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows(content)
            content = text.getvalue()
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode(encoding))
        return path

    return write


@pytest.fixture
def load(write):
    """Reads text or rows as the file log.csv."""
    return lambda content, **options: read(write("log.csv", content), Source(**options))


@pytest.fixture(scope="session")
def answers():
    """A data set as {student: [(exercise, concepts, correct), ...]}, in the log's own ids."""

    def answers(data):
        sets = [{data.concept_ids[c] for c in row if c >= 0} for row in data.concept_sets]
        return {
            student: [
                (data.exercise_ids[data.exercise[a]], sets[data.concept_set[a]], data.correct[a])
                for a in range(data.offsets[s], data.offsets[s + 1])
            ]
            for s, student in enumerate(data.student_ids)
        }

    return answers


@pytest.fixture(scope="session")
def assert_same():
    def assert_same(got, expected, ignore=()):
        for field in dataclasses.fields(expected):
            if field.name not in ("name", "notes", "columns", "origin", *ignore):
                pair = (getattr(data, field.name) for data in (got, expected))
                np.testing.assert_array_equal(*pair, err_msg=field.name)

    return assert_same


@pytest.fixture
def clean_rows():
    """A header and 80 made-up answers in no order, with dates on both sides of the 12th."""
    rng = np.random.default_rng(0)
    concepts = ["Équations", "Brüche", "géométrie", "área|Brüche"]
    rows = [["student_id", "exercise_id", "concept", "correct", "timestamp", "action_prob"]]
    for minute in rng.choice(90_000, 80, replace=False):
        exercise = rng.integers(12)
        rows.append(
            [
                rng.choice(["José", "Zoë", "Ann Lee", "007", "7", "s6"]),
                f"q{exercise}",
                concepts[exercise % 4],
                rng.choice([0, 0.5, 1]).item(),
                datetime.datetime(2024, 1, 3) + datetime.timedelta(minutes=int(minute)),
                round(rng.uniform(0.05, 0.9), 2),
            ]
        )
    return rows
