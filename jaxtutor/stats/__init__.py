"""Scores and intervals, computed on the host in double precision."""
