"""Agents whose process stays from one run to the next, for the search."""
