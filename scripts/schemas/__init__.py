"""Derives the tables in `parity/scenario/provider_schemas/` from the installed SDKs: `make schemas`."""
