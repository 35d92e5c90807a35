"""Checks the estimators and the screen against known truth."""

from jaxtutor.studies.validate.config import Config
from jaxtutor.studies.validate.study import run, summary

__all__ = ["Config", "run", "summary"]
