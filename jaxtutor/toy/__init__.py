"""A small problem with exact values, on which estimators and verdicts are put to the test."""
