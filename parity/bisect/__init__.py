"""`parity bisect`: the first commit or release that shows each cause."""
