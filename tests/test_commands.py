import subprocess
import sys

import pandas as pd
import pytest


def command(folder, name, *flags):
    arguments = [sys.executable, "-m", f"experiments.{name}", *flags]
    return subprocess.run(
        arguments, cwd=folder, capture_output=True, text=True, stdin=subprocess.DEVNULL
    )


@pytest.mark.parametrize(
    "name", ["screen", "benchmark", "rerank", "recommend", "trace", "data", "speed", "validate"]
)
def test_help_lists_the_flags(tmp_path, name):
    assert "--out" in command(tmp_path, name, "--help").stdout


@pytest.mark.parametrize(
    ("flag", "words"),
    [
        ("--dataset=xes3g5m", ["github.com/ai4ed/XES3G5M", "here/xes3g5m", "xes3g5m_sim"]),
        ("--datset=demo", ["Did you mean dataset"]),
        ("--set=fqe.widht=3", ["fqe.width"]),
        ("--fold=x", ["--fold"]),
        ("demo", ["Unexpected argument"]),
    ],
)
def test_a_mistake_exits_in_a_few_lines(tmp_path, flag, words):
    done = command(tmp_path, "screen", flag, "--data_dir=here")
    assert done.returncode and len(done.stderr.splitlines()) < 12
    assert all(word in done.stderr for word in words) and "Traceback" not in done.stderr
    assert not list(tmp_path.iterdir())


def test_the_benchmark_refuses_a_method_that_cannot_be_imported(tmp_path):
    done = command(tmp_path, "benchmark", "--methods=nowhere:Mine")
    assert done.returncode == 1 and "cannot be imported" in done.stderr
    assert "Traceback" not in done.stderr


def test_a_command_writes_its_report_and_says_only_its_result(tmp_path):
    small = "--sample_students=100", "--set=members=2", "--set=dkt.training.epochs=1"
    done = command(tmp_path, "trace", "--dataset=demo_b", "--preset=quick", *small)
    assert done.returncode == 0, done.stderr
    assert "Device:" in done.stderr and "100%" in done.stderr and "orbax" not in done.stderr
    assert "concept_mean" in done.stdout and "%" not in done.stdout
    assert (tmp_path / "runs/trace-demo_b-quick/report.html").exists()


@pytest.mark.slow
def test_the_quick_start_gives_verdicts_from_models_that_have_learned(tmp_path):
    done = command(
        tmp_path, "screen", "--dataset=demo_b", "--preset=quick", "--set=rewards=pfl_gain"
    )
    assert done.returncode == 0, done.stderr
    assert "demo_b (synthetic)" in done.stdout and "dt_pfl_gain_lambda1 against" in done.stdout

    def table(name):
        return pd.read_csv(tmp_path / "runs/screen-demo_b-quick" / f"{name}.csv")

    baseline, sample = "policy == 'dt_imm_lambda1'", table("sample").iloc[0]
    assert table("transformers").query(baseline).gap_closed.item() > 0.5
    assert table("conditioning").query(baseline).achieved.is_monotonic_increasing
    assert abs(sample.fqe_logged_error) < 0.03
    assert sample.teacher_log_loss < sample.known_log_loss + 0.03


@pytest.mark.slow
def test_the_timing_script_runs_its_default_commands():
    said = subprocess.check_output([sys.executable, "-m", "launch.time_commands"], text=True)
    assert [line.split()[1] for line in said.splitlines()] == ["data", "trace"]
    assert "Error" not in said and "dkt" in said


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="it reads the peak from /proc")
def test_memory_does_not_grow_with_the_updates_of_an_epoch():
    """With YNNPACK's products, these 300 updates left gigabytes of holes in the heap."""
    program = """
import re, jax, numpy as np
from jaxtutor import runtime
from jaxtutor.policies.decision_transformer import DecisionTransformer, Demonstrations
runtime.use_all_cores()
zeros = np.zeros((5000, 50), np.float32)
data = Demonstrations.of(zeros[..., None], zeros.astype(int), zeros, 865)
keys = jax.random.split(jax.random.key(0))
DecisionTransformer(epochs=1).fit_many(keys, [data, data], None, "ab")
# getrusage would count the peak of the test's own process too.
print(re.search("VmHWM:(.*)kB", open("/proc/self/status").read())[1])
"""
    assert int(subprocess.check_output([sys.executable, "-c", program])) < 2 << 20
