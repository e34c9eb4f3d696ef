"""Scenarios: what the user asks, what the model answers, and the files that are there."""
