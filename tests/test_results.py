import errno
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from unittest.mock import Mock

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest

from jaxtutor import results
from jaxtutor.checkpoint import Store, program_digest
from jaxtutor.errors import UserError
from jaxtutor.studies.config import Study


def open_run(folder, **fields):
    return results.open_run(folder, "test", Study(**fields), [], "cpu")


def write(folder, cells, **fields):
    with open_run(folder, **fields) as run:
        run.write({"table": pd.DataFrame({"cell": cells})}, "page")


def test_only_text_that_a_spreadsheet_would_run_is_escaped(tmp_path):
    plain, formulas = ["007", "-1", "+2.5", "-", "a=b", "学生"], ["=1+1", "@x", "-a", "+b()"]
    write(tmp_path, plain + formulas)
    assert list(pd.read_csv(tmp_path / "table.csv").cell) == plain + [f"'{x}" for x in formulas]
    assert (tmp_path / "table.csv").read_bytes().startswith(b"\xef\xbb\xbfcell")


def test_other_settings_set_earlier_results_aside(tmp_path):
    for seed in (0, 0, 1):
        write(tmp_path, [seed], seed=seed)
    assert [path.name for path in (tmp_path / "earlier").iterdir()] == ["1"]
    assert (tmp_path / "earlier/1/table.csv").read_text().split() == ["cell", "0"]
    assert (tmp_path / "table.csv").read_text().split() == ["cell", "1"]


@pytest.mark.parametrize("name", ["config.json", "notes.txt"])
def test_someone_elses_folder_is_left_alone(tmp_path, name):
    (tmp_path / name).write_text("{}")
    with pytest.raises(UserError, match="another --out"):
        write(tmp_path, [1])
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_a_kill_or_a_full_disk_during_a_write_spoils_nothing(tmp_path, monkeypatch):
    (tmp_path / ".left.partial").touch()
    write(tmp_path, [1])
    monkeypatch.setattr(os, "fsync", Mock(side_effect=OSError(errno.ENOSPC, "full")))
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(OSError, match=r"full.*config\.json"):
        write(tmp_path, [2])
    assert before == {path: path.read_bytes() for path in tmp_path.iterdir()}


def test_a_file_that_the_user_added_is_kept(tmp_path):
    with open_run(tmp_path):
        (tmp_path / "table.csv").write_text("mine")
    write(tmp_path, [1])
    assert (tmp_path / "earlier/1/table.csv").read_text() == "mine"


def test_a_table_that_the_user_edited_outlives_a_rerun(tmp_path):
    write(tmp_path, [1])
    (tmp_path / "table.csv").write_text("cell,note\n1,mine\n")
    write(tmp_path, [1])
    assert [path.name for path in tmp_path.glob("earlier/*/*")] == ["table.csv"]
    assert "mine" in (tmp_path / "earlier/1/table.csv").read_text()


def test_a_paper_s_table_and_figures_move_aside_when_they_change(tmp_path):
    for cell, figures in ((1, [b"a", b"b"]), (1, [b"a", b"b"]), (2, [b"c"])):
        results.save_view(tmp_path, "view", pd.DataFrame({"cell": [cell]}), figures)
    found = {str(path.relative_to(tmp_path)): path.read_text() for path in tmp_path.rglob("*.*")}
    assert found == {
        **{"view.csv": "cell\n2\n", "view_1.svg": "c", "earlier/1/view.csv": "cell\n1\n"},
        **{"earlier/1/view_1.svg": "a", "earlier/1/view_2.svg": "b"},
    }


def test_a_run_may_rewrite_its_own_table(tmp_path):
    with open_run(tmp_path) as run:
        for cells in ([1], [1, 2]):
            run.write({"table": pd.DataFrame({"cell": cells})})
    assert not (tmp_path / "earlier").exists()


@pytest.mark.parametrize("wrap", [lambda f: f, jax.jit], ids=["plain", "jitted"])
@pytest.mark.parametrize("kind", [np.asarray, jnp.asarray], ids=["numpy", "jax"])
def test_one_changed_weight_among_many_changes_a_program_s_digest(kind, wrap):
    def digest(middle):
        weights = kind(np.where(np.arange(100_000) == 5000, middle, np.arange(100_000.0)))
        return program_digest(wrap(lambda x: jnp.sum(weights * x)), 1.0)[0]

    assert digest(1) == digest(1) != digest(2)


def test_two_runs_cannot_share_a_folder(tmp_path):
    with open_run(tmp_path), pytest.raises(UserError, match="Another run"):
        write(tmp_path, [1])


def test_a_stage_round_trips_and_a_damaged_one_is_named(tmp_path):
    store = Store(tmp_path)
    store.get("stage", lambda: {"outer": {"x": np.arange(3)}, "y": 0.5})
    found = store.get("stage", pytest.fail)
    assert found["outer"]["x"].tolist() == [0, 1, 2] and found["y"] == 0.5
    for path in (tmp_path / "stages").rglob("*"):
        if path.is_file():
            path.write_bytes(path.read_bytes()[:5])
    with pytest.raises(UserError, match="Delete that folder"):
        store.load("stage")


@pytest.mark.skipif(sys.platform != "linux", reason="the limit is Linux's")
def test_a_stage_drops_compiled_programs_only_when_they_near_the_limit_on_mappings(tmp_path):
    # In a process of its own, so that the other tests keep their programs.
    script = """
import jax
from jaxtutor import checkpoint, runtime
def stage():
    return checkpoint.Store(None).get("stage", lambda: {"n": runtime.memory_mappings()})["n"]
jax.config.update("jax_platforms", "cpu")
jax.numpy.sin(1.0)
empty = stage()
for count in range(20):
    jax.numpy.sin(jax.numpy.ones(count + 2))
assert stage() > empty + 40
runtime._MAPPING_LIMIT = checkpoint.Path("limit")
runtime._MAPPING_LIMIT.write_text(str(2 * empty))
assert stage() < empty + 20
"""
    subprocess.run([sys.executable, "-c", script], check=True, cwd=tmp_path)


def test_runs_that_share_stages_compute_each_once(tmp_path):
    begun, release, computed = threading.Event(), threading.Event(), []

    def compute():
        computed.append(1)
        begun.set()
        release.wait(10)
        return {"x": np.arange(3)}

    with ThreadPoolExecutor(2) as pool:
        first = pool.submit(Store(None, str(tmp_path / "new")).get, "stage", compute)
        begun.wait(10)
        second = pool.submit(Store(tmp_path, str(tmp_path / "new")).get, "stage", compute)
        assert not wait([second], timeout=0.2).done
        release.set()
    assert computed == [1] and first.result()["x"].tolist() == second.result()["x"].tolist()
