"""Each page, from hand-made tables whose names are awkward."""

import base64
import html
import re
import urllib.parse
from importlib import resources
from xml.etree import ElementTree

import jinja2
import pandas as pd
import pytest

from jaxtutor.report import grid, page, style
from launch import frame
from launch.unier import figure3, figure4, figure5, table1
from tests.report import browser, made

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
DATASET = "_a<i>$b$_课程"


def slow(make):
    return pytest.param(make, marks=pytest.mark.slow)


def cells(text):
    return [html.unescape(cell) for cell in re.findall(r"<t[dh][^>]*>([^<]*)</t[dh]>", text)]


def plots(text):
    """The lines of text in each plot."""
    for image in re.findall(r'base64,([^"]+)', text):
        found = ElementTree.fromstring(base64.b64decode(image)).iterfind(".//{*}text")
        yield [line.text.lstrip("\N{ZERO WIDTH SPACE}") for line in found]


def test_every_template_parses():
    for template in (resources.files("jaxtutor.report") / "templates").iterdir():
        assert jinja2.Environment().parse(template.read_text("utf-8")).body


@pytest.mark.parametrize(
    "make", [made.data_page, made.recommend_page, slow(made.benchmark_page), slow(made.rerank_page)]
)
def test_tables_hold_whole_names_as_text(make):
    text = make(DATASET, made.ODD)
    assert set(made.ODD) <= set(cells(text)) and not re.search("<i>|<b>x", text)
    assert all(any(f"{DATASET} (synthetic)" in line for line in plot) for plot in plots(text))


@pytest.mark.parametrize(
    ("make", "count"),
    [
        (made.validate_page, 1),
        pytest.param(made.trace_page, 3, marks=pytest.mark.slow),
        pytest.param(made.rerank_page, 5, marks=pytest.mark.slow),
        pytest.param(made.benchmark_page, 7, marks=pytest.mark.slow),
    ],
)
def test_plots_hold_names_as_text(make, count):
    """`count` plots name every method or concept."""
    found = plots(make(DATASET, [*made.ODD[:4], "分数\x01 and\nratios"]))
    assert sum({*made.ODD[:4], "分数 and ratios"} <= set(plot) for plot in found) >= count


@pytest.mark.slow
def test_the_benchmark_names_its_data_and_says_which_gain_is_true():
    text = made.benchmark_page("demo_a", ["ac"])
    assert "demo_a (synthetic) TGA" in cells(text) and "true and simulated mastery" in text
    assert "True gain over random (95% interval)" in next(plots(text))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["data", "recommend", "benchmark", "rerank", "validate", "trace"])
def test_a_page_fits_a_wide_and_a_narrow_browser(name, tmp_path):
    browser.assert_fits(getattr(made, f"{name}_page")(DATASET, made.ODD), tmp_path)


@pytest.mark.slow
def test_each_of_unier_s_scripts_saves_its_table_and_figures(tmp_path):
    tables = page.labelled(made.benchmark_tables("log", ["ac", "kcper"]))
    for number, script in enumerate((table1, figure3, figure4, figure5)):
        with style.plotting():
            frame.show(tmp_path, "default", f"view{number}", *script.make(tables))
        assert "kcper" in (tmp_path / f"paper/default/view{number}.csv").read_text("utf-8")
    figures = sorted(tmp_path.rglob("*.svg"))
    assert [path.stem for path in figures] == ["view1_1", "view2_1", "view3_1"]
    assert all("log (synthetic)" in path.read_text("utf-8") for path in figures)


def test_a_data_set_heads_its_own_rows():
    audit = made.table(["a_1", "b"], measure=["x", "y"]).drop(columns=["synthetic", "protocol"])
    text = page.render("audit.html", {}, tables={"audit": audit}, gains=pd.DataFrame({"a_b": [1]}))
    found = re.findall(r">([^<>\n]+)</(?:td|th|div)>", text)
    assert found == ["measure", "a_1", "x", "y", "b", "x", "y", "a b", "1"]


@pytest.mark.parametrize("dataset", ["NA", "007", "=1+1"])
def test_a_grid_shows_names_as_they_were_before_saving(dataset, tmp_path):
    names = ["null", "1.50", *made.ODD]
    text = made.grid_page(dataset, names, tmp_path)
    assert set(names) <= set(cells(text)) and f"<div>{dataset} (synthetic)</div>" in text
    link = urllib.parse.urlsplit(re.search('href="([^"]+)', text)[1]).path
    assert (tmp_path / urllib.parse.unquote(link)).with_name("scores.csv").exists()
    assert "did not finish" in text


def test_a_grid_s_tables_hold_no_formula(tmp_path):
    made.grid_page("log", ["=1+1"], tmp_path)
    text = grid.stacked({"=x": next((tmp_path / "results").iterdir())})["scores.csv"]
    assert text.splitlines()[1].startswith("'=x,log,clean,tga,'=1+1,")
