"""The parts of behaviour that are compared, one file each. `shared/facet.py` says what such a file holds."""
