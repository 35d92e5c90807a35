"""Faults that a command reports in a few lines, with no traceback."""


class UserError(Exception):
    """A mistake in flags, settings or data. The message names the cause and the remedy."""


class FitError(UserError):
    """A fit gave a non-finite loss. The message names the stage and the seed."""
