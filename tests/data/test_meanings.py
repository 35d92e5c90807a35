import dataclasses
import sys

import numpy as np
import pytest

from jaxtutor.data.meanings import concept_vectors
from jaxtutor.errors import UserError
from jaxtutor.testing import awkward_log

NAMES = "adding fractions,sum of two fractions,area of a circle,mean,median,slope,分数加法"
LOG = dataclasses.replace(awkward_log(), concept_names=np.array(NAMES.split(","), object))
VECTORS = np.arange(14).reshape(7, 2) / 4
ROWS = "".join(f"{c},{a},{b}\n" for c, (a, b) in reversed(list(enumerate(VECTORS))))


@pytest.mark.parametrize(
    "text",
    [
        "concept,x,y\n" + ROWS,
        "Concept,0,1\n" + ROWS + "99,1,1\n",
        "Vectors\n\nSkill;x;y\n"
        + ROWS.replace(",", ";").replace(".", ",").replace("\n5;", "\nslope;"),
        "concept,x,y,note\n" + ROWS.replace("\n", ",fine\n"),
    ],
)
def test_a_table_is_matched_by_id_or_name_in_any_order(text, tmp_path):
    (path := tmp_path / "v.csv").write_text(text)
    np.testing.assert_array_equal(concept_vectors(LOG, path=str(path)), VECTORS)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("concept,x,y\n" + ROWS + "3,0,0\n", "'3' has 2 rows"),
        ("concept,x,y\n0,1,1\n", "'1' has 0 rows"),
        ("concept,x,y\n" + ROWS.replace("0.75", "oops"), "'1' has 'oops' under 'y'"),
        (ROWS, "no column is headed concept"),
    ],
)
def test_a_faulty_table_is_refused_with_the_cause(text, message, tmp_path):
    (path := tmp_path / "v.csv").write_text(text)
    with pytest.raises(UserError, match=message):
        concept_vectors(LOG, path=str(path))


def test_an_array_needs_a_finite_row_for_each_concept(tmp_path):
    np.save(path := str(tmp_path / "v.npy"), VECTORS)
    np.testing.assert_array_equal(concept_vectors(LOG, path=path), VECTORS)
    for array, message in [
        (VECTORS.T, "shape"),
        (VECTORS * np.nan, "finite"),
        ([{}], "not a NumPy"),
    ]:
        np.save(path, array)
        with pytest.raises(UserError, match=message):
            concept_vectors(LOG, path=path)


def test_an_encoder_needs_names_and_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    assert concept_vectors(LOG) is None
    for log, message in [(awkward_log(), "no names"), (LOG, "extra `text`")]:
        with pytest.raises(UserError, match=message):
            concept_vectors(log, "multilingual")


@pytest.mark.slow
def test_a_real_encoder_puts_like_names_together():
    pytest.importorskip("sentence_transformers")
    vectors = concept_vectors(LOG, "sentence-transformers/all-MiniLM-L6-v2")
    assert vectors.shape == (7, 384) and np.argmax(vectors[1:] @ vectors[0]) == 0
