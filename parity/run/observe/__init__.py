"""Turning what an agent sent and left behind into the facets of its trace."""
