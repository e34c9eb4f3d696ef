"""What an agent's first request offers, and scenarios that build on it."""
