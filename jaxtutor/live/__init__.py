"""LiveGraph online (Algorithm 1): re-rank, probe, observe and update, and save the state."""

from jaxtutor.live.course import Course
from jaxtutor.live.files import load, save
from jaxtutor.live.tutor import Student, Tutor

__all__ = ["Course", "Student", "Tutor", "load", "save"]
