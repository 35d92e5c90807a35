"""UniER's protocol: who is taught, from what history, and under which conditions."""
