"""One training loop, the learners that it drives, and sweeps over members and seeds."""
