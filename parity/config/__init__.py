"""The config file, `parity.toml`: its models, and loading it."""
