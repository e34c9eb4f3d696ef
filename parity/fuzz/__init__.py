"""Finding divergences that nobody wrote a scenario for."""
