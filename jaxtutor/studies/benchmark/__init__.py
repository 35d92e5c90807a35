"""UniER: every recommender on the same held-out students, in a simulator that none of them saw."""

from jaxtutor.studies.benchmark.config import Config
from jaxtutor.studies.benchmark.study import raise_failures, run, summary

__all__ = ["Config", "raise_failures", "run", "summary"]
