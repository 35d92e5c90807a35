import pytest

from jaxtutor.errors import UserError
from jaxtutor.studies.config import PRESETS
from jaxtutor.studies.screen import Config


def test_changes_apply_on_top_of_a_preset():
    config = Config.of(
        "quick", "dt.optimizer.learning_rate=1e-2", "penalties=0.5, 2", "train_rejected=True"
    )
    assert (config.dt.optimizer.learning_rate, config.dt.width) == (0.01, 32)
    assert (config.penalties, config.train_rejected) == ((0.5, 2.0), True)


@pytest.mark.parametrize("preset", PRESETS)
def test_every_preset_is_valid(preset):
    config = Config.of(preset)
    config.check()
    assert config.preset == preset and config.horizon == 50


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("horizn=5", "Did you mean horizon"),
        ("hidden=5", "Did you mean dkt.hidden"),
        ("horizon", "name=value"),
        ("horizon=2.5", "whole number"),
        ("dkt.dropout=1", "between 0.0 and 0.95"),
        ("penalties=1,nan", "at least 0"),
        ("train_rejected=maybe", "true or false"),
        ("preset=paper", "--preset"),
        ("protocol=other", "with --protocol"),
    ],
)
def test_a_bad_setting_is_named(change, message):
    with pytest.raises(UserError, match=message):
        Config.of("standard", change).check()
