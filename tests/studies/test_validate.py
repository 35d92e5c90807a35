import pandas as pd
import pytest

from jaxtutor.errors import UserError
from jaxtutor.studies import validate
from jaxtutor.studies.validate import rates

SMALL = "episodes=300", "fqe.width=4", "fqe.updates=1", "controls.runs=4", "controls.effect=0.8"


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("validate")
    return folder, validate.run(validate.Config.of("quick", *SMALL), folder)


def test_each_scenario_gets_its_verdict(finished):
    found = finished[1]["error_rates"].set_index("scenario")
    assert found.supported[found.supported > 0].to_dict() == {"improvement": 4}
    assert found.rejected["no_difference"] == 0
    assert found.caught.dropna().tolist() == [4] * 5
    overrated = found.loc["out_of_support"]
    assert overrated.effect < 0 < overrated.estimate


def test_every_run_has_a_new_log(finished):
    runs = finished[1]["runs"]
    assert (runs.groupby("scenario").estimate.nunique() == 4).all()


def test_it_writes_the_promised_files(finished):
    folder = finished[0]
    assert list(pd.read_csv(folder / "estimators.csv"))[:4] == [
        "estimator",
        "policy",
        "estimate",
        "truth",
    ]
    assert list(pd.read_csv(folder / "error_rates.csv"))[:3] == ["scenario", "runs", "supported"]
    assert "synthetic" in (folder / "report.html").read_text()
    assert "no_difference" in validate.summary(finished[1])


def test_a_missing_estimate_counts_against_coverage():
    names = dict.fromkeys(("estimator", "scenario", "policy", "dataset", "status"), "x")
    table = pd.DataFrame({"value": [1, 5, None], "truth": 1.5, **names})
    (row,) = rates.coverage(table.eval("low = value - 1\nhigh = value + 1")).itertuples()
    assert (row.runs, row.covered) == (3, 1)


def test_mistakes_are_refused():
    with pytest.raises(UserError, match="Did you mean sign_flip"):
        validate.run(validate.Config.of("quick", "scenarios=signflip"))
    with pytest.raises(UserError, match="its own logs"):
        validate.run(validate.Config.of("quick", dataset=("assist2009",)))
