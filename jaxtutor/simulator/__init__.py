"""Environments: a fitted world model, and generated students whose truth is known."""
