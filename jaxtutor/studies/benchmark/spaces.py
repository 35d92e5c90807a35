"""The search spaces of UniER's Tables 3 and 4, under our settings' names.

The paper's intervals are grids here. Its DKT depth, DRER's text embedding and MulOER's list length
have no counterpart.
"""

from jaxtutor.studies.methods.search import Space

_RATE, _TRAINING_RATE = "optimizer.learning_rate", "training.optimizer.learning_rate"
_RATES, _DELTAS, _WIDTHS = (1e-5, 1e-4, 1e-3), (0.5, 0.6, 0.7, 0.8), (64, 128, 256)
_SHARES = tuple(tenths / 10 for tenths in range(11))
_DKT: Space = {
    "dkt.embedding": (32, *_WIDTHS),
    "dkt.hidden": (*_WIDTHS, 512),
    "dkt.dropout": (1e-5, 1e-4, 1e-3, 1e-2),
}
_AGENT: Space = {_RATE: _RATES, "gamma": (0.85, 0.9, 0.95, 0.98), "episodes": (16, 32, 64)}
_KG4EX: Space = {
    "rule.success_goal": _DELTAS,
    "rule.forgetting_goal": _DELTAS,
    "next_concept.hidden": _WIDTHS,
    _RATE: (1e-4, 1e-3, 1e-2),
    "batch": (32, *_WIDTHS),
    **_DKT,
}
_NR4DER: Space = {
    "filter.beta": (0.4, 0.6, 0.8, 1.0),
    "filter.enhancer_weight": (0.1, 0.3, 0.5, 0.7, 1.0),
    "filter.delta": _DELTAS,
    "reranker.heads": (2, 4, 6, 8),
    "reranker.batch": (16, 32, 64, 128),
}
_DLPR: Space = {
    "dimkt.width": _WIDTHS,
    "dimkt.levels": (10, 50, 100),
    f"dimkt.{_TRAINING_RATE}": (1e-4, 1e-3, 2e-3),
    "success": (0.4, 0.45, 0.5, 0.55, 0.6),
}
SPACES: dict[str, Space] = {
    "aktrec": {
        "akt.dropout": (0.05, 0.1, 0.2, 0.3),
        "akt.width": _WIDTHS,
        "akt.feed_forward": (128, 256, 512),
        "akt.heads": (2, 4, 8),
        "akt.blocks": (1, 2, 4),
        f"akt.{_TRAINING_RATE}": _RATES,
    },
    "simplektrec": {
        "simplekt.width": (32, *_WIDTHS),
        "simplekt.feed_forward": (32, *_WIDTHS),
        f"simplekt.{_TRAINING_RATE}": _RATES,
        "simplekt.dropout": (0.05, 0.1, 0.3, 0.5),
        "simplekt.blocks": (1, 2, 4),
        "simplekt.heads": (4, 8),
    },
    "dktrec": _DKT,
    "drer": {
        "exercise_width": (30, 50, 70, 100),
        "concept_width": (5, 10, 15, 20),
        "hidden": _WIDTHS,
        "batch": (16, 32, 64),
    },
    "mmer": {
        "gamma": (0.7, 0.8, 0.85, 0.9),
        "hidden": (200,),
        _RATE: (1e-4, 1e-3, 5e-3),
        "finetune_share": (0.1, 0.2, 0.3),
    },
    "kcper": {"success": _DELTAS, **_DKT},
    "muloer": {
        "simplekt.width": _WIDTHS,
        "simplekt.heads": (2, 4, 6, 8),
        f"simplekt.{_TRAINING_RATE}": _RATES,
        "simplekt.dropout": (0.1, 0.2, 0.3),
        "population": (20, 50, 100),
        "rounds": (100, 200, 300),
    },
    **dict.fromkeys(("kg4ex", "kg4ex_transe", "kg4ex_rotate"), _KG4EX),
    "ertga": {
        "weak": (0.35, 0.4, 0.45, 0.5, 0.55, 0.6),
        "crossover": (0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9),
        "mutation": (1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 1e-1),
        "population": (30, 40, 50, 60, 70, 80),
        "tribes": (6, 12, 24, 36, 48, 60),
        "generations": (10, 30, 50, 100, 150),
    },
    **dict.fromkeys(("nr4der", "nr4der_d"), _NR4DER),
    **dict.fromkeys(("ac", "dqn", "pksd", "gepksd"), _AGENT),
    "cseal": {**_AGENT, "dkt.dropout": _SHARES[1:6]},
    "rltutor": {**_AGENT, "clip": (0.1, 0.2, 0.3), "value_weight": (0.2, 0.4, 0.5, 0.6, 0.8)},
    "src": {
        "embedding": (32, *_WIDTHS),
        "episodes": (32, *_WIDTHS),
        "dropout": _SHARES[:6],
        _RATE: _RATES,
    },
    "gehrl": {_RATE: _RATES, "alpha": _SHARES, "beta": _SHARES},
    "dlpr": _DLPR,
    "knowlp": {**_DLPR, "tau": (1e-4, 1e-3, 1e-2)},
}
