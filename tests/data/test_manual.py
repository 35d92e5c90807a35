import dataclasses
import re
from pathlib import Path

from jaxtutor.data.catalog import PUBLISHED
from jaxtutor.data.source import Source

MANUAL = (Path(__file__).parents[2] / "docs" / "data.md").read_text("utf-8")


def test_the_example_runs():
    (example,) = re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL)
    names = {}
    exec(example, names)
    assert names["dataset"].num_students == 1


def test_every_option_and_name_is_documented():
    assert all(re.search(f"--(no)?{field.name}", MANUAL) for field in dataclasses.fields(Source))
    assert all(f"| `{name}` |" in MANUAL for name in PUBLISHED)
