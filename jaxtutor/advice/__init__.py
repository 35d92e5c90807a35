"""The next exercises for every student of a log, from a model that can be saved and used again."""

from jaxtutor.advice.advisor import Advisor
from jaxtutor.advice.files import load, save

__all__ = ["Advisor", "load", "save"]
