import dataclasses

import pytest

from jaxtutor.data.source import Source
from jaxtutor.errors import UserError
from jaxtutor.studies import trace


def test_it_scores_every_answer_after_a_students_first(log, tmp_path):
    config = trace.Config.of("quick", "members=2", "dkt.training.epochs=3", dataset=(log,), seeds=2)
    test = trace.run(config, tmp_path)["metrics"].query("split == 'test'")
    assert (test.answers == (log.lengths[log.split().test] - 1).sum()).all()
    assert ((test.low > 0.65) & (test.low < test.auc) & (test.auc < test.high)).all()
    assert test.auc.nunique() == 2
    assert {"metrics.csv", "report.html", "config.json"} < {p.name for p in tmp_path.iterdir()}


def test_a_log_of_right_answers_only_is_refused(log):
    perfect = dataclasses.replace(log, correct=log.correct | True)
    with pytest.raises(UserError, match="both right and wrong"):
        trace.run(trace.Config(dataset=(perfect,)))


def test_a_real_log_is_learned_without_a_leak(shared_data):
    source = Source(data_dir=str(shared_data))
    config = trace.Config.of("quick", "members=2", dataset=("assist2009",), source=source)
    assert 0.73 < trace.run(config)["metrics"].auc.iloc[-1] < 0.79
