"""Small hand-made results of each study, and the pages that they give."""

import collections
import itertools
import json

import numpy as np
import pandas as pd

from jaxtutor import results
from jaxtutor.report import benchmark, data, grid, recommend, rerank, trace, validate

ODD = [
    "_private",
    "<b>x</b> &amp; y",
    r"$\frac{a}_{b$ 5% #1",
    '=HYPERLINK("x")',
    "分数的加法与减法" * 6,
    "Adding_and_subtracting_fractions_" * 6 + "end",
]
CONTROLS = {"random": "control", "strongest": "control", "lookahead": "privileged"}
SETTINGS = {
    "rules.metric": "wcg",
    "rules.response": "sampled",
    "evaluator.model": "dkt",
    "second.model": "das3h",
    "cut.history_share": 0.6,
    "labels.history_share": 0.6,
    "labels.active_share": 0.05,
    "labels.follow_ups": "dropped",
    "livegraph.kernel.prior": "similar",
    "protocol": "default",
    "preset": "quick",
    "encoder": "",
    "text_vectors": "",
}


def record(dataset, **settings):
    """Any setting that is not named is 1."""
    return {
        "command": "made",
        "settings": collections.defaultdict(lambda: 1, SETTINGS | settings),
        "data": {dataset: {"synthetic": True}},
        "device": "cpu",
        "versions": {"jaxtutor": "0"},
    }


def table(dataset, numbers="", **keys):
    """A row for each combination of `keys`, with random `numbers`.

    `x:low:high` makes `x` with an interval.
    """
    keys = {"dataset": dataset, **keys, "synthetic": True, "protocol": "default"}
    lists = [value if isinstance(value, list | range) else [value] for value in keys.values()]
    rows, rng = pd.DataFrame(itertools.product(*lists), columns=keys), np.random.default_rng(0)
    for name, *bounds in (names.split(":") for names in numbers.split()):
        rows[name] = rng.uniform(0.1, 0.9, len(rows))
        for bound, sign in zip(bounds, (-1, 1), strict=False):
            rows[bound] = rows[name] + 0.05 * sign
    return rows


def methods(dataset, names, numbers, **keys):
    kinds = CONTROLS | dict(zip(names, itertools.cycle(["path", "item"])))
    rows = table(dataset, numbers, method=list(kinds), **keys)
    return rows.assign(kind=rows.method.map(kinds))


def benchmark_tables(dataset, names):
    measures = "value:low:high gain:gain_low:gain_high success gain_first gain_simulated"
    about = {"task": ["tga", "gpp"], "students": 40, "nothing_to_gain": 0, "status": "ok"}
    conditions = ["clean", "noise10", "cold5"]
    scores = methods(dataset, names, measures, condition=conditions, **about)
    clean, steps = scores[scores.condition == "clean"], [0, 0.5, 1]
    agreement = table(dataset, "spearman:low:high", condition="clean", task=["tga", "gpp"])
    return {
        "scores": scores,
        "average": scores[scores.task == "gpp"].drop(columns=["dataset", "task"]),
        "cost": methods(dataset, names, "train_s infer_s peak_mb", condition="clean"),
        "curves": table(
            dataset, "value", condition="clean", method=names, curve="gain", progress=steps
        ),
        "second_opinion": clean.assign(carries_over=clean.method != names[0]),
        "agreement": agreement,
        "true_gain": clean,
        "true_agreement": agreement,
        "search": table(dataset, "value seconds", method=names, chosen=True, status="ok"),
    }


def rerank_tables(dataset, names):
    metrics = {"metric": ["ndcg", "div", "precision", "recall", "f1"], "k": [1, 5]}
    about = {"group": "all", **metrics, "status": "ok", "seed_sd": 0.01}
    own, every = {"method": "livegraph", "sweep": "", "variant": ""}, [*names, "livegraph"]
    frontier = methods(dataset, every, "ndcg:ndcg_low:ndcg_high div:div_low:div_high")
    edges = table(dataset, "strength agreement", concept=names, other=names, in_prior=True)
    example = table(dataset, student=names[-1], concept=names, rank=0, count=3)
    example = pd.concat([example, example.assign(rank=np.arange(len(names)) + 1, count=1)])
    varied = {"method": "livegraph", "sweep": "beta", "variant": ["0.01", "0.1"]}
    tables = {
        "scores": methods(dataset, every, "value", **about),
        "frontier": frontier.assign(on_frontier=frontier.method.isin(names)),
        "sweeps": table(dataset, "value change:change_low:change_high", **varied, **about),
        "sample": table(dataset, test_students=40),
        "graph": edges.assign(name=edges.concept, other_name=edges.other).query("concept < other"),
        "example": example.assign(name=example.concept),
        "curves": table(dataset, "value", **own, curve="valid_ndcg", progress=[0, 0.5, 1]),
        "measures": table(dataset, "probes", **own, seed=0),
        "search": table(dataset, "value seconds", method=names, chosen=True, status="ok"),
    }
    return {name: rows.assign(leaks=False) for name, rows in tables.items()}


def benchmark_page(dataset, names):
    derived = {dataset: ["prerequisite"]}
    return benchmark.render(record(dataset), benchmark_tables(dataset, names), derived)


def rerank_page(dataset, names):
    return rerank.render(record(dataset), rerank_tables(dataset, names))


def trace_page(dataset, names):
    steps = range(1, 3 * len(names) + 1)
    mastery = table(dataset, "mastery", model="dkt", student=names[-1], step=steps, concept=names)
    asked = mastery.concept.map(names.index) == mastery.step % len(names)
    bins = table(dataset, "observed answers", model=names, seed=0, predicted=[0.2, 0.8])
    tables = {
        "metrics": table(dataset, "auc:low:high", model=names),
        "calibration": bins,
        "epochs": table(dataset, "valid_loss", model=names, seed=0, member=0, epoch=[1, 2]),
        "mastery": mastery.assign(
            concept_name=mastery.concept, correct=(mastery.mastery > 0.5).where(asked)
        ),
    }
    return trace.render(record(dataset), tables)


def data_page(dataset, names):
    tables = {
        "summary": table(dataset, "accuracy", students=40, exercises=9, concepts=len(names)),
        "findings": table(dataset, message=[f"Everyone gets {name} right." for name in names]),
        "notes": table(dataset, reason="rows were repeated", count=3),
        "columns": table(dataset, role="concept", header=names),
        "lengths": table(dataset, at_least=[1, 2, 4], students=5).eval("below = 2 * at_least"),
        "accuracy": table(dataset, "students concepts", at_least=[0, 0.25, 0.5, 0.75]),
        "concepts": table(dataset, "accuracy", concept=names, name="", answers=7),
        "graph": table(dataset, kind="transition", derived=True, source=names),
    }
    return data.render(record(dataset), tables)


def recommend_page(dataset, names):
    counts = "students answers unknown_exercises answers_to_unknown_exercises unknown_concepts"
    about = dict.fromkeys([*counts.split(), "answers_left_out"], 2)
    listed = table(dataset, "p_correct", student=names[-2:], exercise=names)
    tables = {
        "recommendations": listed.assign(
            concepts=listed.exercise, reason="Practises " + listed.exercise + ", which is weak."
        ),
        "unknown": table(dataset, kind="exercise", id=names, answers=1),
        "summary": table(
            dataset, "auc calibration_error", method=names[0], trained_on=dataset, **about
        ),
    }
    return recommend.render(record(dataset, targets=names), tables)


def validate_page(dataset, names):
    estimators, counts = ["fqe", "wis", "dualdice", "wdr"], {"runs": 10, "covered": 9}
    toy = {"estimator": estimators, "policy": names, "horizon": 10, "truth": 0.5}
    rates = {"runs": 10, "supported": 5, "low": 0.2, "high": 0.8}
    tables = {
        "estimators": table(dataset, "estimate:low:high", **toy),
        "rankings": table(dataset, "worst_miss", estimator=estimators, ranked=True),
        "error_rates": table(
            dataset, "effect detectable", scenario=["no_difference", "improvement"], **rates
        ),
        "coverage": table(
            dataset, estimator=estimators, scenario="improvement", policy="policy", **counts
        ),
        "marks": table(dataset, "false_alarms missed_faults", measure="support", mark=[0.1, 0.5]),
    }
    return validate.render(record(dataset) | {"data": {}}, tables)


def grid_page(dataset, names, out):
    """A grid of two settings. The first is saved under `out`, and the second failed."""
    folder = out / "results" / "fold 1#"
    folder.mkdir(parents=True, exist_ok=True)
    scores = table(dataset, "value:low:high", condition="clean", task="tga", method=names)
    results.save_view(folder, "scores", scores)
    (folder / "config.json").write_text(json.dumps(record(dataset) | {"files": ["scores.csv"]}))
    states = ["ok", f"failed: There is no method {names[-1]!r}."]
    jobs = pd.DataFrame({"wave": "merge", "setting": ["fold=1", "fold=2"], "status": states})
    return grid.render(record(dataset, command="benchmark"), jobs, {"fold=1": folder}, out)
