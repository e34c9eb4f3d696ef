"""Running many scenarios, and keeping what came of them."""
