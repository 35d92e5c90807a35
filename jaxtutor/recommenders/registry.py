"""The methods by name, in the order of the benchmark's table."""

from jaxtutor.recommenders.base import Recommender
from jaxtutor.recommenders.controls import Control, LookAhead
from jaxtutor.recommenders.gaps import Gaps

# These are in every table.
REFERENCES: dict[str, Recommender] = {
    "random": Control("random"),
    "weakest": Control("weakest"),
    "strongest": Control("strongest"),
    "lookahead": LookAhead(),
}
METHODS: dict[str, Recommender] = REFERENCES | {
    "targeted": Control("targeted"),
    "aktrec": Gaps("akt"),
    "simplektrec": Gaps("simplekt"),
    "dktrec": Gaps("dkt"),
    "dkvmnrec": Gaps("dkvmn"),
}
