"""Student models, tutoring policies and a screen for believable gains, in JAX."""

__version__ = "0.1.0"
