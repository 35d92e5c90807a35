"""Fits tracer ensembles and scores them on held-out students."""

from jaxtutor.studies.trace.config import Config, Tracing
from jaxtutor.studies.trace.fitting import check_learnable, fit
from jaxtutor.studies.trace.study import run, summary

__all__ = ["Config", "Tracing", "check_learnable", "fit", "run", "summary"]
