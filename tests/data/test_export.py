import csv
import dataclasses
import shutil

import numpy as np
import pandas as pd
import pytest

from jaxtutor.data.export import write_table, write_xes3g5m
from jaxtutor.data.load import read
from jaxtutor.data.source import Source
from jaxtutor.errors import UserError


@pytest.fixture(scope="module")
def generated():
    """Students long enough to span pieces, with up to two concepts an answer."""
    rng = np.random.default_rng(0)
    rows = [
        (student, item, list({item % 6, item // 6}), rng.integers(2), step * 1.5)
        for student in range(15)
        for step, item in enumerate(rng.integers(30, size=[1, 200, 450][student % 3]))
    ]
    data = read(pd.DataFrame(rows, columns=["user", "item", "skill", "correct", "timestamp"]))
    return dataclasses.replace(data, parents=np.arange(6, dtype=np.int32) // 2, synthetic=True)


@pytest.mark.parametrize("unused_level", ["kc_level", "question_level"])
def test_xes3g5m_round_trip_at_either_level(unused_level, generated, tmp_path, assert_same):
    shutil.rmtree(write_xes3g5m(generated, tmp_path / "xes3g5m") / unused_level)
    data = read("xes3g5m", Source(data_dir=str(tmp_path)))
    assert_same(data, generated, ("folds", "concept_names", "exercise_names", "concept_paths"))
    np.testing.assert_array_equal(data.split().test, generated.split().test)
    assert data.label == "xes3g5m (synthetic)"


def test_xes3g5m_training_rows_are_padded_pieces(generated, tmp_path):
    table = pd.read_csv(write_xes3g5m(generated, tmp_path) / "kc_level/train_valid_sequences.csv")
    assert (
        ",".join(table) == "fold,uid,questions,concepts,responses,timestamps,selectmasks,is_repeat"
    )
    assert all(set(table[name].str.count(",")) == {199} for name in table.columns[2:])
    assert read("xes3g5m", Source(data_dir=str(tmp_path))).num_students == 15


def test_exports_never_replace_other_data(generated, write, tmp_path):
    kept = [write("XES3G5M/kc_level/test.csv", "real"), write("answers.csv", "real")]
    for export in (write_xes3g5m, write_table):
        with pytest.raises(UserError, match="Choose another folder"):
            export(generated, tmp_path)
    assert [path.read_text() for path in kept] == ["real", "real"]
    with pytest.raises(UserError, match="Only generated data"):
        write_xes3g5m(dataclasses.replace(generated, synthetic=False), tmp_path / "new")


def test_a_table_keeps_folds_and_the_synthetic_label(generated, tmp_path, assert_same):
    data = dataclasses.replace(generated, parents=None, folds=np.arange(15, dtype=np.int8) % 5)
    assert_same(read(write_table(data, tmp_path)), data)


def test_a_table_keeps_awkward_ids_and_runs_no_formula(write, load, tmp_path, assert_same):
    ids = ["=1+1", "'=x", "+a/b=", "-1", "@me", "[a]", 'a "b", c; d', "é\nx"]
    log = [["user", "item", "skill", "correct", "propensity"]]
    log += [[i, i, str([i, ids[0]][: 1 + n % 2]), n % 2, 0.3] for n, i in enumerate(ids)]
    sides = {
        "prerequisites": [("prerequisite", "concept"), ids[:2]],
        "hierarchy": [("concept", "parent"), (ids[0], "=top"), (ids[2], "=top")],
        "concept_text": [("concept", "text"), (ids[4], "=text")],
    }
    data = load(log, **{name: str(write(f"{name}.csv", rows)) for name, rows in sides.items()})
    folder = write_table(data, tmp_path / "out").parent
    assert_same(read(folder, Source(**{name: str(folder / f"{name}.csv") for name in sides})), data)
    for path in folder.iterdir():
        cells = [cell for row in csv.reader(path.read_text("utf-8").splitlines()) for cell in row]
        assert not any(cell.startswith(("=", "+", "@")) for cell in cells)


def test_a_later_table_format_is_refused(load):
    with pytest.raises(UserError, match="format is 'jaxtutor 2'"):
        load("student,concepts,correct,table_format\ns,x,1,jaxtutor 2\n")
