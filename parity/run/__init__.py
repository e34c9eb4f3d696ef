"""Running one agent on one scenario."""
