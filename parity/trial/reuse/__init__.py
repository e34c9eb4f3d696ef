"""Stored runs that stand in for new ones, where nothing that bears on them has changed."""
