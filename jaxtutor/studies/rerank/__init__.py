"""LiveGraph's ranking study: which method puts a student's coming mistakes first."""

from jaxtutor.studies.rerank.config import Config
from jaxtutor.studies.rerank.study import raise_failures, run, summary

__all__ = ["Config", "raise_failures", "run", "summary"]
