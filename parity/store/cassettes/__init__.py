"""Cassettes: recording what a real model says, and replaying it."""
