"""Everything that a verdict needs from one data set's evidence."""

from collections.abc import Sequence

from jaxtutor.results import Tables
from jaxtutor.studies.screen import checks, values
from jaxtutor.studies.screen.evidence import Evidence, Pair


def compare(evidence: Evidence, pairs: Sequence[Pair], spared: Sequence[str] = ()) -> Tables:
    """Values, differences, and diagnostics 2 and 3. `spared` policies were never trained."""
    overlap = checks.overlaps(evidence)
    estimates = values.values(evidence, overlap, spared)
    return {
        "values": estimates,
        "differences": values.differences(evidence, estimates, pairs),
        "overlap": overlap,
        "pairwise": checks.pairwise(evidence),
    }
