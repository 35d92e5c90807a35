import dataclasses

import numpy as np
import pytest

from jaxtutor.data.source import Source
from jaxtutor.errors import UserError
from jaxtutor.studies import trace
from jaxtutor.testing import awkward_log
from jaxtutor.tracers.base import Training
from jaxtutor.tracers.das3h import DAS3H
from jaxtutor.tracers.tally import Tally


def test_it_scores_every_answer_after_a_students_first(log, tmp_path):
    config = trace.Config.of("quick", "members=2", "dkt.training.epochs=3", dataset=(log,), seeds=2)
    test = trace.run(config, tmp_path)["metrics"].query("split == 'test' and model == 'dkt'")
    assert (test.answers == (log.lengths[log.split().test] - 1).sum()).all()
    assert ((test.low > 0.65) & (test.low < test.auc) & (test.auc < test.high)).all()
    assert test.auc.nunique() == 2
    assert {"metrics.csv", "report.html", "config.json"} < {p.name for p in tmp_path.iterdir()}


def test_mastery_is_listed_in_the_logs_own_ids_beside_a_baseline_and_a_blend(tmp_path):
    log = awkward_log()
    names = np.array(["<b>x</b>", "=1+1", "$a$", "分数", "e", "e", "g"], object)
    log = dataclasses.replace(
        log, concept_names=names, student_ids=np.char.zfill(log.student_ids, 3)
    )
    tracers = {"tally": Tally(Training(epochs=1)), "das3h": DAS3H(training=Training(epochs=1))}
    config = trace.Config(
        dataset=(log,), members=1, models=("all",), tracers=tracers, students=("001",)
    )
    tables = trace.run(config, tmp_path)
    losses = tables["metrics"].query("split == 'valid'").set_index("model").log_loss
    assert list(losses.index) == ["concept_mean", "tally", "das3h", "blend"]
    assert losses.blend <= min(losses.tally, losses.das3h) + 1e-6

    listed, at = tables["mastery"].query("model == 'tally'"), log.answers_of(np.array([1]))
    assert set(listed.student) == {"001"} and len(listed) == 7 * len(at)
    own, asked = listed[listed.concept_name == "分数"], log.concept_set[at] == 3
    counted = (1 + np.cumsum(asked & log.correct[at])) / (2 + np.cumsum(asked))
    np.testing.assert_allclose(own.mastery, counted, atol=0.01)
    assert own.correct.dropna().tolist() == log.correct[at][asked].tolist()
    assert "<b>x</b>" not in (tmp_path / "report.html").read_text("utf-8")
    with pytest.raises(UserError, match="no student '1'"):
        trace.run(dataclasses.replace(config, students=("1",)))


def test_a_log_of_right_answers_only_is_refused(log):
    perfect = dataclasses.replace(log, correct=log.correct | True)
    with pytest.raises(UserError, match="both right and wrong"):
        trace.run(trace.Config(dataset=(perfect,)))


def test_a_real_log_is_learned_without_a_leak(shared_data):
    source = Source(data_dir=str(shared_data))
    config = trace.Config.of("quick", "members=2", dataset=("assist2009",), source=source)
    assert 0.73 < trace.run(config)["metrics"].auc.iloc[-1] < 0.79
