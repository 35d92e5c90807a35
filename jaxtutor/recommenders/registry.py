"""The methods by name, in the order of the benchmark's table."""

from jaxtutor import settings
from jaxtutor.recommenders.base import Recommender
from jaxtutor.recommenders.controls import Control, LookAhead
from jaxtutor.recommenders.item.drer import DRER
from jaxtutor.recommenders.item.ertga import ERTGA
from jaxtutor.recommenders.item.gaps import Gaps
from jaxtutor.recommenders.item.kcper import KCPER
from jaxtutor.recommenders.item.kg4ex import KG4Ex, KG4ExRule
from jaxtutor.recommenders.item.livegraph import LiveGraph
from jaxtutor.recommenders.item.livegraph.first_try import FirstTry
from jaxtutor.recommenders.item.mmer import MMER
from jaxtutor.recommenders.item.muloer import MulOER
from jaxtutor.recommenders.item.nr4der import NR4DER
from jaxtutor.recommenders.item.simple import LikelyWrong, Simple
from jaxtutor.recommenders.path.ac import AC
from jaxtutor.recommenders.path.cseal import CSEAL
from jaxtutor.recommenders.path.dlpr import DLPR
from jaxtutor.recommenders.path.dqn import DQN
from jaxtutor.recommenders.path.gehrl import GEHRL
from jaxtutor.recommenders.path.knowlp import KnowLP
from jaxtutor.recommenders.path.pksd import PKSD
from jaxtutor.recommenders.path.rltutor import RLTutor
from jaxtutor.recommenders.path.src import SRC
from jaxtutor.recommenders.planner import Planner
from jaxtutor.tracers.registry import TRACERS

# These are in each of its tables.
REFERENCES: dict[str, Recommender] = {
    "random": Control("random"),
    "weakest": Control("weakest"),
    "strongest": Control("strongest"),
    "lookahead": LookAhead(),
}
METHODS: dict[str, Recommender] = REFERENCES | {
    "targeted": Control("targeted"),
    "kg4ex_rule": KG4ExRule(),
    "drer": DRER(),
    "aktrec": Gaps("akt"),
    "simplektrec": Gaps("simplekt"),
    "dktrec": Gaps("dkt"),
    "dkvmnrec": Gaps("dkvmn"),
    "mmer": MMER(),
    "kcper": KCPER(),
    "kg4ex": KG4Ex(),
    "kg4ex_transe": KG4Ex("transe"),
    "kg4ex_rotate": KG4Ex("rotate"),
    "muloer": MulOER(),
    "ertga": ERTGA(),
    "nr4der": NR4DER(),
    "nr4der_d": NR4DER("d"),
    # A simulator does not pay for the likeliest mistakes, so there it aims at a chance of success.
    "livegraph": LiveGraph(aim="zone", success=0.7),
    "src": SRC(),
    "ac": AC(),
    "dqn": DQN(),
    "cseal": CSEAL(),
    "rltutor": RLTutor(),
    "gehrl": GEHRL(),
    "dlpr": DLPR(),
    "pksd": PKSD(),
    "gepksd": PKSD(encoder="graph"),
    "knowlp": KnowLP(),
    "planner": Planner(),
}

# The ranking study's. The simple ones are in each of its tables.
SIMPLE: dict[str, Recommender] = {
    **{rule: Simple(rule) for rule in ("random", "difficulty", "last_wrong")},
    "first_try": FirstTry(),
}
# There a mistake is a hit, so every method with a target for success gets a low one.
_AIMED = {
    "drer": "objectives.success_goal=0.1",
    "kcper": "success=0.1",
    "muloer": "failure=0.9",
    **dict.fromkeys(("kg4ex", "kg4ex_transe", "kg4ex_rotate"), "rule.success_goal=0.1"),
    **dict.fromkeys(("nr4der", "nr4der_d"), "filter.delta=0.1"),
}
RANKERS: dict[str, Recommender] = {
    **SIMPLE,
    **{f"wrong_{name}": LikelyWrong(name) for name in TRACERS},
    **{name: method for name, method in METHODS.items() if method.KIND == "item"},
    **{name: settings.override(METHODS[name], [change]) for name, change in _AIMED.items()},
    "livegraph": LiveGraph(),
}
