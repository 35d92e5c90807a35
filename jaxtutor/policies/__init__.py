"""What to teach next: baselines, the fitted teacher and the Decision Transformer."""
