import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def examples(page):
    return "\n".join(re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.S))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8").lower(), re.M)
    return [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


def run(script, folder):
    subprocess.run([sys.executable, "-c", script], cwd=folder, check=True)


def test_the_readme_example_runs_without_pandas_orbax_or_our_flags(tmp_path):
    # chex, Flax and Optax import absl themselves, so the check is that we add no flag to it.
    check = """
import sys
assert history["valid_loss"].shape[0] == 4 and 0 < abs(float(correlation)) < 1
assert not {"pandas", "orbax", "jaxtutor.flags"} & sys.modules.keys()
from absl import flags
assert "dataset" not in flags.FLAGS
"""
    run(examples("README.md") + check, tmp_path)


@pytest.mark.slow
def test_the_library_examples_run(tmp_path):
    run(examples("docs/library.md"), tmp_path)
    assert (tmp_path / "runs/mine/report.html").exists()


@pytest.mark.slow
def test_the_live_example_runs(tmp_path):
    run(examples("docs/livegraph.md") + 'assert students["7"].history.correct.any()', tmp_path)


@pytest.mark.slow
def test_the_recommend_example_runs(tmp_path):
    run(examples("docs/recommend.md"), tmp_path)
    assert (tmp_path / "runs/course/model.jaxtutor").exists()


@pytest.mark.slow
def test_the_benchmark_example_runs(capsys):
    exec(examples("docs/benchmark.md"), {"__name__": __name__})
    assert re.search(r"nearest +-?0\.\d+ \[", capsys.readouterr().out)


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name
)
def test_links_lead_somewhere(page):
    links = re.findall(r'(?:\]\(|src=")(?!http)([^)#"]*)#?([^)"]*)', page.read_text("utf-8"))
    for name, anchor in links:
        target = page.parent / (name or page.name)
        assert target.exists()
        assert not anchor or anchor in anchors(target)
