"""The client side of the Agent Client Protocol. Only `session` loads the library, which is slow to import."""
