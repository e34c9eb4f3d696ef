"""Traces: what an agent did, in a form that can be stored and compared, and the masking that makes it so."""
