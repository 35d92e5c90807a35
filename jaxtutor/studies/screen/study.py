"""Runs the screen's stages in order."""

import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path

from jaxtutor import results, runtime
from jaxtutor.checkpoint import Store
from jaxtutor.datasets import load_all
from jaxtutor.kernels.rewards import Reward
from jaxtutor.report import screen as report
from jaxtutor.studies.screen import checks, values, verdicts
from jaxtutor.studies.screen.config import BASELINE, Config, Variant
from jaxtutor.studies.screen.evaluation import evaluate
from jaxtutor.studies.screen.setting import Setting, check_usable
from jaxtutor.studies.screen.training import Trajectories, reward_digest


def run(
    config: Config, out: Path | str | None = None, rewards: Mapping[str, Reward] | None = None
) -> results.Tables:
    """The screen's tables, by name. With `out`, also saves them, each stage and a report.

    `rewards` adds your own, each like those in `kernels.rewards`, to the ones that `config` names.
    """
    config.check()
    functions = config.reward_functions(rewards or {})
    device = runtime.describe_device()
    results.say(f"Device: {device}. Each stage compiles once before its bar moves.")
    datasets = load_all(config.dataset, config.source)
    for dataset in datasets:
        check_usable(dataset, config)
    own = {n: reward_digest(n, fn, datasets[0].num_concepts) for n, fn in (rewards or {}).items()}
    variants = [Variant(name, p) for p in dict.fromkeys(config.penalties) for name in functions]
    pairs = [(v.name, v.baseline.name) for v in variants if v.reward != BASELINE]
    with results.open_run(out, "screen", config, datasets, device, own) as saved:
        store = Store(saved.folder)
        tables = results.join(
            [_screen(Setting(dataset, config, functions, store), variants) for dataset in datasets]
        )
        tables["differences"] = verdicts.adjust(tables["differences"])
        tables["diagnostics"] = verdicts.diagnose(tables, pairs, config.marks)
        tables["verdicts"] = verdicts.judge(tables, pairs)
        saved.write(tables, report.render(saved.record, tables))
    return tables


def summary(tables: results.Tables) -> str:
    """The verdicts, as text."""
    lines = [f"Data: {', '.join(report.dataset_labels(tables))}. Outcome: right answers, by FQE."]
    for row in tables["verdicts"].itertuples():
        lines.append(f"\n{row.verdict.upper()}: {row.policy} against {row.baseline}")
        lines.append(textwrap.fill(row.reason, 100, initial_indent="  ", subsequent_indent="  "))
    return "\n".join(lines)


def _screen(setting: Setting, variants: Sequence[Variant]) -> results.Tables:
    config, trajectories = setting.config, Trajectories(setting)
    correlations = checks.correlations(trajectories, variants, config.marks)
    rejected = [v for v in variants if v.name in {*correlations.policy[~correlations.passed]}]
    spared = [] if config.train_rejected else rejected
    if spared:
        names = ", ".join(variant.name for variant in spared)
        results.say(f"{setting.dataset.label}: diagnostic 1 rejects {names}; not training them.")
    kept = [variant for variant in variants if variant not in spared]
    trained = trajectories.train(kept)
    evaluations = evaluate(setting, trained)
    overlap = checks.overlaps(setting, evaluations)
    estimates = values.values(setting, evaluations, overlap, spared)
    gains = estimates.pop("outcome") == "mastery_gain"
    tables = {
        "values": estimates[~gains],
        "gains": estimates[gains],
        "differences": values.differences(setting, evaluations, kept),
        "correlations": correlations,
        "overlap": overlap,
        "pairwise": checks.pairwise(evaluations, config.marks),
        "transformers": values.transformers(setting, evaluations, trained),
        "conditioning": values.conditioning(evaluations, trained),
        "sample": values.sample(setting, evaluations),
    }
    tidy = {name: results.tidy(setting.dataset, table) for name, table in tables.items()}
    return tidy | setting.tracer.tables
