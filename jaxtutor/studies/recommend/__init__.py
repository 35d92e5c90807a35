"""For someone who runs a course: the next exercises for every student."""

from jaxtutor.studies.recommend.config import Config
from jaxtutor.studies.recommend.study import run, summary

__all__ = ["Config", "run", "summary"]
