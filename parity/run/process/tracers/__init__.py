"""Learning which lines of an agent run, with the means of its own Python or Node."""
