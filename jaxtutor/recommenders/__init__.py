"""Recommenders, one to a file. `registry` names them, and `base` says what one must provide."""
