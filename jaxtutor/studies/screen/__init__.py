"""The screening study: which differences between tutoring policies can be believed."""

from jaxtutor.studies.screen.config import FAITHFUL, Config
from jaxtutor.studies.screen.study import correlations, run, summary

__all__ = ["FAITHFUL", "Config", "correlations", "run", "summary"]
