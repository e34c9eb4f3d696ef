"""The Python API. `parity/__init__.py` lists the names that are public."""
