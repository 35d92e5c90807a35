import dataclasses

import numpy as np
import pytest

from jaxtutor.data.readers.side_files import read_weights
from jaxtutor.errors import UserError
from jaxtutor.testing import awkward_log

NAMES = np.array(["Area", "Ratio", "Sums", "Sums", "4", "Mean", "Mode"], object)
LOG = dataclasses.replace(awkward_log(), concept_names=NAMES)


def read(tmp_path, text):
    (tmp_path / "w.csv").write_text(text)
    return read_weights(str(tmp_path / "w.csv"), LOG)


@pytest.mark.parametrize(
    "text",
    [
        "concept,weight\n0,1.5\n1,0.5\n",
        "0,3\n1,1\n",
        "Exam weights\n\nWeight;Skill\n1,5;area\n\n0,5;Ratio\n",
        "concept\tweight\n0\t75%\n1\t25%\n5\t0%\n",
    ],
)
def test_weights_are_read_however_they_were_saved(tmp_path, text):
    np.testing.assert_allclose(read(tmp_path, text), [0.75, 0.25, 0, 0, 0, 0, 0])


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("0,1\n9,1", "'9' is not a concept"),
        ("0,1\nSums,1", "'Sums' is not a concept"),
        ("0,1\nArea,2", "twice"),
        ("0,-1", "from 0 up"),
        ("0,high", "from 0 up"),
        ("0,0", "every weight is 0"),
    ],
)
def test_bad_weights_are_refused_with_the_cause(tmp_path, rows, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, f"concept,weight\n{rows}\n")
