"""A training run: its job, plan, steps and records."""
