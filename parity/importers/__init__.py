"""`parity import`: turns the logs of real sessions into scenarios."""
