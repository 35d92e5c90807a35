"""Answer logs: the in-memory form, its readers, splits and derived graphs."""
