"""Network blocks shared by tracers, policies and estimators."""
