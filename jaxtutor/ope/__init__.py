"""Off-policy evaluation on plain arrays; nothing here knows about tutoring."""
