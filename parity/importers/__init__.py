"""Turning real sessions into scenarios."""
