"""`parity serve`: scripted models and comparisons over HTTP, for tests in any language."""
