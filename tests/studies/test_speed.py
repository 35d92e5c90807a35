import sys

import numpy as np
import pytest

from jaxtutor import settings
from jaxtutor.studies import speed

SMALL = [
    *("repeats=1", "dkt_wide.width=4", "dkt_wide.batch=2", "dkt_wide.length=5"),
    *("fqe.seeds=2", "fqe.width=4", "fqe.batch=4", "fqe.episodes=5", "fqe.horizon=2"),
]


def run(tmp_path, script, *changes):
    if script:
        (tmp_path / "peer.py").write_text(script)
    config = speed.Config(peer_python=sys.executable, peer_script=str(tmp_path / "peer.py"))
    return speed.run(settings.override(config, [*SMALL, *changes]), tmp_path / "out")["speed"]


def test_the_peer_gets_our_sizes_and_the_speedup_is_the_ratio(tmp_path):
    table = run(
        tmp_path, "import json, sys; print('noise'); print(json.loads(sys.argv[2])['width'])"
    )
    assert list(table.theirs[:3]) == [4, 4, 4]
    np.testing.assert_allclose(table.speedup, table.ours / table.theirs)


@pytest.mark.parametrize(("script", "status"), [("", "make peers"), ("import torchh", "torchh")])
def test_a_peer_that_cannot_run_leaves_no_figure(tmp_path, script, status):
    table = run(tmp_path, script, "cases=dkt_wide")
    assert table.speedup.isna().all() and table.status.str.contains(status).all()
