"""What the studies of recommenders share: settings, shared models, saved fits and the search."""
