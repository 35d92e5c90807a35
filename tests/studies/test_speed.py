"""The study's own arithmetic, with a stand-in for the peers. No test depends on a time."""

import sys
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest

from jaxtutor import settings
from jaxtutor.data.source import Source
from jaxtutor.studies import speed
from jaxtutor.studies.speed import tracers

TRANSFORMER = "layers=1", "width=4", "actions=3", "features=2", "horizon=2", "episodes=6"
SMALL = {
    "dkt_wide": ("width=4", "batch=2", "length=5"),
    "dkt_ragged": ("width=4", "dataset=demo_a"),
    "dkt_to_auc": ("datasets=demo_a",),
    "fqe": ("seeds=2", "width=4", "batch=4", "episodes=5", "horizon=2"),
    "dt_train": TRANSFORMER,
    "dt_rollout": TRANSFORMER,
    "akt": ("width=8", "feed_forward=4", "blocks=1", "length=4", "dataset=demo_a"),
    "dkvmn": ("width=4", "slots=2", "length=4", "dataset=demo_a"),
    "path_agent": ("concepts=4", "hidden=4", "history=3", "starts=4", "batch=2", "rounds=2"),
}
PEER = """
import json, sys
job = json.loads(sys.argv[2])
print("noise")
found = {"rate": job.get("width", 4), "seconds": 50, "auc": 0.55, "outputs": 9}
print(json.dumps(found))
"""


def run(tmp_path, script, *cases, changes=()):
    if script:
        (tmp_path / "peer.py").write_text(script)
    source = Source(data_dir=str(tmp_path), sample_students=50)
    config = speed.Config(cases, source, sys.executable, str(tmp_path / "peer.py"), repeats=1)
    small = [f"{case}.{change}" for case in cases for change in SMALL[case]]
    return speed.run(settings.override(config, [*small, *changes]), tmp_path / "out")["speed"]


def test_the_peer_gets_our_sizes_and_unequal_outputs_give_no_speedup(tmp_path):
    checked, other = run(tmp_path, PEER, "dkt_wide").itertuples()
    assert checked.mismatch > 5 and np.isnan(checked.speedup) and "different" in checked.status
    assert other.theirs == 4 and other.speedup == pytest.approx(other.ours / 4)
    assert other.over_floor == pytest.approx(other.floor / other.ours) and other.synthetic


@pytest.mark.parametrize(("script", "status"), [("", "make peers"), ("import torchh", "torchh")])
def test_a_peer_that_cannot_run_leaves_no_figure(tmp_path, script, status):
    table = run(tmp_path, script, "dkt_to_auc")
    assert table.speedup.isna().all() and table.status.str.contains(status).all()


def test_a_stopped_run_keeps_the_cases_that_it_finished(tmp_path, monkeypatch):
    monkeypatch.setattr(tracers.AKTTraining, "ours", Mock(side_effect=KeyboardInterrupt))
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path, "", "dkt_to_auc", "akt")
    assert pd.read_csv(tmp_path / "out/speed.csv").case.tolist() == ["dkt_to_auc"]


def test_a_missing_log_is_named(tmp_path):
    (row,) = run(tmp_path, PEER, "akt", changes=["akt.dataset=nowhere.csv"]).itertuples()
    assert np.isnan(row.ours) and "nowhere.csv" in row.status


def test_the_peer_s_log_holds_each_answer_of_the_training_students_in_order(tmp_path):
    log = tracers.share_log("demo_a", Source(sample_students=50), tmp_path)
    rows = pd.read_csv(tmp_path / "log.csv").query("fold == 0")
    found = np.array([row.split(",") for row in rows.responses], int)
    assert found.shape[1] == 200
    np.testing.assert_array_equal(found[found >= 0], log.correct[log.answers_of(log.split().train)])


@pytest.mark.slow
def test_every_case_runs(tmp_path):
    table = run(tmp_path, PEER, *speed.Config.cases)
    assert set(table.case[table.ours > 0]) == set(speed.Config.cases)
    race = table.set_index("case").loc["dkt_to_auc"]
    assert race.speedup == pytest.approx(50 / race.ours)
