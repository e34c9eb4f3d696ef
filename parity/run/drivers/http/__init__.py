"""Talking to an agent that is an HTTP service."""
