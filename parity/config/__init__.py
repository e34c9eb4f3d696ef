"""`parity.toml`."""
